"""What an operator sees when the evidence, a model or the system file is at fault."""

import http.client
import os
import subprocess
from contextlib import closing

import pytest
import sepset as client
import yaml
from programs import line, probabilities, sepset, wait_until


def metric(address, name):
    with closing(http.client.HTTPConnection(address)) as connection:
        connection.request("GET", "/metrics")
        rows = connection.getresponse().read().decode().splitlines()
    return next(float(row.split()[1]) for row in rows if row.startswith(f"{name} "))


def write_model(path, *nodes):
    """Each node is a name, its parent or None, and P(yes) for each state of the parent."""
    text = "".join(
        f"variable {name} {{ type discrete [2] {{ no, yes }}; }}\n" for name, *_ in nodes
    )
    for name, parent, *yes in nodes:
        rows = [f"{1 - p}, {p};" for p in yes]
        body = f"(no) {rows[0]} (yes) {rows[1]}" if parent else f"table {rows[0]}"
        text += f"probability ( {name}{f' | {parent}' if parent else ''} ) {{ {body} }}\n"
    path.write_text("network n {}\n" + text)


def write_system(folder, **system):
    agents = {path.stem: {"model": path.name} for path in sorted(folder.glob("*.bif"))}
    (folder / "system.yaml").write_text(yaml.safe_dump({"agents": agents, **system}))
    return folder / "system.yaml"


def test_contradictory_evidence_shows_everywhere(consortium):
    adder, buzzer = consortium["adder"], consortium["buzzer"]
    address = adder.config["metrics"] = consortium.reserve_address()
    consortium.start().coordinate("compile")
    adder.run("observe", "sum0=high", "carry_gate=ok")
    buzzer.run("observe", "sum0=low")

    for words in ["communicate"], ["communicate", "--mpe"], ["run"]:
        assert "the evidence is impossible" in consortium.coordinate(*words, status=1).stderr
    assert "the evidence is impossible" in consortium.coordinate("compile").stderr
    assert "the evidence is impossible" in consortium.coordinate("status").stdout
    for vendor in consortium:
        assert "impossible" in vendor.run("status", "--ready", status=1).stdout
    assert (
        "observed of sum0 conflicts with the evidence at or beyond buzzer"
        in adder.status()["conflict"]
    )
    assert metric(address, "sepset_impossible_evidence") == 1
    wait_until(lambda: "the evidence is impossible" in adder.log.read_text())
    assert "sum0" not in adder.log.read_text()

    buzzer.run("retract", "sum0")
    consortium.coordinate("communicate")
    adder.run("status", "--ready")
    assert metric(address, "sepset_impossible_evidence") == 0
    wait_until(lambda: "the evidence is possible again" in adder.log.read_text())


def test_evidence_that_no_longer_fits_shows_everywhere(consortium):
    adder, keypad = consortium["adder"], consortium["keypad"]
    address = keypad.config["metrics"] = consortium.reserve_address()
    consortium.start().coordinate("compile")
    adder.run("observe", "carry_gate=faulty")
    adder.model.write_text(adder.model.read_text().replace("carry_gate", "renamed"))
    adder.restart()

    for command in "compile", "communicate", "status":
        done = consortium.coordinate(command)
        assert "adder ignores" in done.stdout + done.stderr
        assert "carry_gate" not in done.stdout + done.stderr
    assert "carry_gate" in adder.run("status", "--ready", status=1).stdout
    assert "STALE: adder ignores stored evidence" in keypad.run("query").stdout
    assert [part["ignores_evidence"] for part in keypad.query()["stale"]] == [True]
    assert metric(address, "sepset_agents_ignoring_evidence") == 1
    wait_until(lambda: "stored evidence is ignored" in keypad.log.read_text())
    with (
        client.connect(keypad.socket) as agent,
        pytest.warns(client.StaleWarning, match="adder ignores"),
    ):
        assert not agent.query().exact

    adder.run("retract", "carry_gate")
    assert consortium.coordinate("communicate").stderr == ""
    keypad.run("status", "--ready")


def test_an_answer_is_exact_without_log_evidence_until_every_vendor_consents(compiled):
    adder = compiled["adder"]
    assert "log_evidence" not in adder.query()
    compiled.coordinate("communicate", "--mpe")
    assert "mpe_log_probability" not in adder.query("--mpe")
    with client.connect(adder.socket) as agent:
        answer = agent.query(mpe=True)
    assert (answer.exact, answer.log_evidence, answer.mpe_log_probability) == (True, None, None)

    for vendor in compiled:
        vendor.config["consent"]["log_evidence"] = True
        vendor.restart()
    compiled.await_fresh()
    compiled.coordinate("communicate")
    assert adder.query()["log_evidence"] == pytest.approx(0, abs=1e-12)


def test_a_placeholder_that_a_link_omits_is_refused_until_owners_says_otherwise(tmp_path):
    write_model(tmp_path / "a.bif", ("x", None, 0.1), ("level", None, 0.01))
    write_model(tmp_path / "b.bif", ("x", None, 0.5), ("level", None, 0.5), ("c", "level", 0, 1))
    links = [{"between": ["a", "b"], "shared": ["x"]}]
    system = write_system(tmp_path, links=links)
    for command in "run", "check":
        assert "`owners: {b/level: b}`" in sepset(command, system, status=1).stderr
    for owners in {"b/level": "b"}, {"level": "b"}:
        system = write_system(tmp_path, links=links, owners=owners)
        answer = line(sepset("run", system, "--query", "c", "--json"))
        assert probabilities(answer)["b", "c", "yes"] == pytest.approx(0.5)


def test_check_points_out_a_hidden_variable_of_two_stations(tmp_path):
    for name in "north", "south":
        write_model(
            tmp_path / f"{name}.bif",
            ("fire", None, 0.1),
            ("wind", None, 0.3),
            ("smoke", "fire", 0.1, 0.9),
            ("noise", "wind", 0.2, 0.7),
        )
    links = [{"between": ["north", "south"]}]
    note = sepset("check", write_system(tmp_path, links=links, sensing={"events": ["fire"]})).stderr
    assert 'north and south have a hidden variable "wind"' in note
    assert len(note.splitlines()) == 1
    system = write_system(tmp_path, links=links, sensing={"events": ["fire", "wind"]})
    assert sepset("check", system).stderr == ""


# Stands in for the C library's clock in one daemon. The link OFFSET says how far off the date is.
SHIFTED_CLOCK = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
  char seconds[16] = "";
  const int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME && readlink(getenv("OFFSET"), seconds, 15) > 0)
    now->tv_sec += atoi(seconds);
  return result;
}
"""


@pytest.mark.parametrize("seconds", [-3600, 3600])
def test_a_live_agent_notices_a_dead_neighbour_after_its_date_is_set(consortium, tmp_path, seconds):
    library = tmp_path / "clock.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"]
    subprocess.run(compiler, input=SHIFTED_CLOCK, text=True, check=True)
    adder = consortium["adder"]
    consortium.start(live=True).coordinate("compile")
    adder.end()
    adder.start(env=os.environ | {"LD_PRELOAD": str(library), "OFFSET": str(tmp_path / "offset")})
    consortium.await_fresh()
    before = adder.query()["communicated_at"]

    (tmp_path / "offset").symlink_to(str(seconds))
    assert adder.query()["communicated_at"][:13] != before[:13]
    consortium["buzzer"].end()
    wait_until(lambda: adder.stale() == ["buzzer"])
