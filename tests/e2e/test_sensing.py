"""Sensor interpretation through the two programs, on the example field."""

import csv
import os
import shutil
import signal
import socket
import struct
import subprocess

import pytest
from programs import (
    BIN,
    EXAMPLES,
    PATIENCE,
    flags,
    line,
    lines,
    owner,
    probabilities,
    sepset,
    wait_until,
)

STATIONS = ["north", "east", "south", "west"]
EVENTS = ["storm", "fire", "vehicle", "person"]


def readings(*stations):
    folder = EXAMPLES / "sensor-field"
    return [word for name in stations for word in (folder / f"{name}.observed").read_text().split()]


@pytest.fixture
def field(tmp_path):
    return shutil.copytree(EXAMPLES / "sensor-field", tmp_path / "field") / "system.yaml"


@pytest.fixture
def whole(field):
    """The stations' models as one network, for the exact mode to answer from."""
    blocks = {}
    for name in STATIONS:
        text = field.with_name(f"{name}.bif").read_text()
        blocks |= dict.fromkeys(text.split("\n}\n")[1:-1])
    path = field.with_name("whole.bif")
    path.write_text("\n}\n".join(["network whole {", *sorted(blocks, reverse=True), ""]))
    return path


@pytest.fixture
def running(field):
    addresses = line(sepset("up", field, "--json"))["agents"]
    yield {name: each["control"].removeprefix("unix:") for name, each in addresses.items()}
    sepset("down", field)


def kill(path):
    """Kills the agent that listens on a socket of this test's cluster."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    os.kill(struct.unpack("3i", credentials)[0], signal.SIGKILL)

    def gone():
        with socket.socket(socket.AF_UNIX) as connection:
            return connection.connect_ex(path) != 0

    wait_until(gone)


def central(whole, evidence, *words):
    return line(sepset("run", whole, "--json", *flags("--observe", evidence), *words))


def agrees(answer, due):
    marginals = due["agents"]["whole"]["marginals"]
    found = probabilities(answer)
    return found == pytest.approx({key: marginals[key[1]][key[2]] for key in found}, abs=1e-10)


def query(field, name):
    return line(owner(field, name, "query", "--json"))


def await_exact(field, name, due):
    def reached():
        answer = query(field, name)
        return answer["agents"][name]["exact"] and agrees(answer, due) and answer

    assert wait_until(reached)["log_evidence"] == pytest.approx(due["log_evidence"])


@pytest.mark.parametrize("how", [[], ["--in-process"]])
def test_run_gives_the_answers_of_one_central_model(field, whole, how):
    words = ["--cases", field.with_name("cases.csv"), "--likelihood", "fire=1,3", "--mpe", "--json"]
    answers = lines(sepset("run", field, *words, *how))
    for answer, due in zip(answers, lines(sepset("run", whole, *words)), strict=True):
        assert agrees(answer, due)
        assert answer["log_evidence"] == pytest.approx(due["log_evidence"])
        assert answer["mpe_log_probability"] == pytest.approx(due["mpe_log_probability"])
        for part in answer["agents"].values():
            assert part["mpe"].items() <= due["agents"]["whole"]["mpe"].items()
            assert part["exact"] and set(part["rests_on"]) == set(STATIONS)
    found = [answer["agents"]["west"]["interpretation"] for answer in answers]
    assert [found[0]["vehicle"], found[1]["fire"], found[2]["storm"]] == ["yes"] * 3


def test_an_answer_on_part_of_the_data_says_so(field, whole):
    with field.open("a") as file:
        file.write("  forward: own\n  agents: {east: {decides: [vehicle]}}\n")
    words = ["run", field, "--in-process", *flags("--observe", readings(*STATIONS))]
    answer = line(sepset(*words, "--json"))
    east = answer["agents"]["east"]
    assert "log_evidence" not in answer
    assert (east["exact"], east["missing"]) == (False, ["west"])
    assert east["interpretation"] == {"vehicle": "yes"}
    assert set(east["marginals"]) & set(EVENTS) == {"vehicle"}
    assert agrees({"agents": {"east": east}}, central(whole, readings("north", "east", "south")))
    assert answer["agents"]["north"]["exact"]
    assert "APPROXIMATE: rests on the data of east, north, south" in sepset(*words).stdout

    [row] = csv.DictReader(sepset(*words, "--csv", "--mpe").stdout.splitlines())
    assert float(row["P(east/vehicle=yes)"]) == pytest.approx(east["marginals"]["vehicle"]["yes"])
    assert [row["log_evidence"], row["mpe_log_probability"], row["missing(north)"]] == [""] * 3
    assert (row["MAP(east/vehicle)"], row["missing(east)"]) == ("yes", "west")
    assert "different data" in sepset(*words, "--rank", "yes", status=1).stderr

    known = line(sepset(*words, "--observe", "fire=yes", "--query", "fire", "--json"))["agents"]
    assert known["west"]["marginals"] == {"fire": {"no": 0, "yes": 1}}
    assert known["east"]["marginals"] == {}


def test_each_agent_has_one_cluster_over_the_events(field):
    agents = line(sepset("triangulate", field, "--root", "east", "--json"))["agents"]
    assert {each["largest_clique"] for each in agents.values()} >= {len(EVENTS)}
    assert ["fire", "person"] in agents["west"]["fill_ins"]
    assert "tripwire" in sepset("draw", field, "--agent", "west", "--view", "junction").stdout


def test_refusals_name_the_cause(field):
    def refusal(*words):
        return sepset(*words, status=1).stderr

    assert "impossible" in refusal(
        "run", field, *flags("--observe", ["barrier=open", "vehicle=no"])
    )
    assert "4 agents, 5 links" in sepset("check", field, "--root", "east").stdout
    west = field.with_name("west.bif")
    west.write_text(west.read_text().replace("table 0.92, 0.08", "table 0.9, 0.1"))
    for command in ("check", "run"):
        assert "north and west give the events different priors" in refusal(command, field)
    west.write_text(west.read_text().replace("person", "people"))
    assert "person is one of the events" in refusal("run", field)


def test_readings_spread_by_themselves_and_outlast_a_crash(field, whole, running):
    sepset("compile", field)
    for name in STATIONS:
        owner(field, name, "observe", "-", input="\n".join(readings(name)))
    for name in STATIONS:
        await_exact(field, name, central(whole, readings(*STATIONS)))

    kill(running["north"])
    owner(field, "east", "observe", "-", input="barrier=open\ngeophone=\n")
    evidence = [*readings("north", "south", "west"), "barrier=open"]
    due = central(whole, evidence)
    wait_until(lambda: agrees(query(field, "west"), due))
    stale = wait_until(lambda: query(field, "east")["stale"])
    assert [part["agent"] for part in stale] == ["north"]
    assert not query(field, "east")["agents"]["east"]["exact"]

    # It is away for a whole compilation, and needs no other.
    assert "north" in sepset("compile", field, status=1).stderr
    sepset("up", field)
    for name in STATIONS:
        await_exact(field, name, due)
    sepset("communicate", field)
    phases = {each["phase"] for each in line(sepset("status", field, "--json"))["agents"].values()}
    assert phases == {"ready"}


def test_a_field_starts_without_an_agent_that_is_late(field, whole, running):
    kill(running["west"])
    assert "compiled and at work" in sepset("compile", field, status=1).stderr
    owner(field, "south", "observe", *readings("south"))
    due = central(whole, readings("south"))
    wait_until(lambda: agrees(query(field, "east"), due))
    assert query(field, "east")["agents"]["east"]["missing"] == ["west"]
    sepset("up", field)
    sepset("compile", field)
    await_exact(field, "west", due)


def test_standard_input_streams_line_by_line(field, whole, running):
    sepset("compile", field)
    words = [BIN / "sepset-agent", "observe", "-", "--system", field, "--agent", "south"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as feed:
        feed.stdin.write("\ufeff# At the gate\r\nheat=quiet\r\n\r\n Heat = alarm \r\n".encode())
        feed.stdin.flush()
        await_exact(field, "north", central(whole, ["heat=alarm"]))
        _, errors = feed.communicate(b"motion=1,4\nmotoin=quiet\nheat=quiet\n", timeout=PATIENCE)
    assert feed.returncode == 1
    assert b"standard input:6" in errors and b"stored before that: 3" in errors
    await_exact(field, "north", central(whole, ["heat=alarm"], "--likelihood", "motion=1,4"))


def test_an_event_can_be_asked_of_one_agent(field):
    answer = line(sepset("run", field, "--in-process", "--json", "--query", "West/vehicle"))
    assert {key[:2] for key in probabilities(answer)} == {("west", "vehicle")}
