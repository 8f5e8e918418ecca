"""State folders that a release wrote open whole. released/write.py made them."""

import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from programs import BIN, PATIENCE, agent, line, lines, probabilities, sepset, wait_until

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*/*.tar.xz"))


class Released:
    def __init__(self, folder):
        self.folder = folder
        self.answers = json.loads((folder / "answers.json").read_text())
        self.daemons = {}

    def start(self, name):
        serve = [BIN / "sepset-agent", "serve", "--ready-fd", "1", "--config", f"{name}.yaml"]
        daemon = subprocess.Popen(serve, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.daemons[name] = daemon
        with daemon.stdout as output:
            assert output.readline() == "ready\n"

    def stop(self, name):
        daemon = self.daemons.pop(name)
        daemon.kill()
        daemon.wait(PATIENCE)

    def run(self, name, *words):
        return agent(*words, "--config", f"{name}.yaml", cwd=self.folder)

    def query(self, name):
        return line(self.run(name, "query", "--json"))

    def as_before(self, name):
        return pytest.approx(probabilities(self.answers[name]), abs=1e-11)


@pytest.fixture(params=ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.name}")
def released(request):
    # Short, since the sockets lie within.
    with tempfile.TemporaryDirectory("", "r", "/tmp") as folder:
        with tarfile.open(request.param) as archive:
            archive.extractall(folder)
        system = Released(Path(folder))
        yield system
        for name in list(system.daemons):
            system.stop(name)


def test_there_is_an_archive_of_each_mode():
    assert {path.name for path in ARCHIVES} == {"circuit.tar.xz", "sensor-field.tar.xz"}


def test_each_agent_alone_has_its_evidence_and_its_neighbours_beliefs(released):
    for name in released.answers:
        assert lines(released.run(name, "audit", "--json"))
        for _ in "as the release left it", "as this version has rewritten it":
            released.start(name)
            answer = released.query(name)
            assert probabilities(answer) == released.as_before(name)
            assert answer["stale"]
            assert all(part["since"] for part in answer["stale"])
            released.stop(name)


def test_the_agents_rejoin_and_communicate_without_a_compilation(released):
    for name in released.answers:
        released.start(name)
    wait_until(lambda: not any(released.query(name)["stale"] for name in released.answers))
    sepset("communicate", "system.yaml", cwd=released.folder)
    for name in released.answers:
        assert probabilities(released.query(name)) == released.as_before(name)


def test_private_numbers_may_change_after_the_first_start(released):
    name = next(iter(released.answers))
    released.start(name)
    released.stop(name)
    model = released.folder / f"{name}.bif"
    # The last table has private parents, so it is never tied to another agent's.
    head, mark, table = model.read_text().rpartition("probability")
    model.write_text(head + mark + re.sub(r"\) [\d.]+, [\d.]+;", ") 0.375, 0.625;", table))
    released.start(name)
    assert probabilities(released.query(name)) != released.as_before(name)
