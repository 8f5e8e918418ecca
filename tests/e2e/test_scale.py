"""Systems that are deep or wide enough to overflow a stack, or to show work that is quadratic."""

import csv
import json
import math
import resource
import sys

import numpy as np
import pytest
import yaml
from programs import ROOT, line, probabilities, sepset

sys.path.append(str(ROOT))
from bench.scale import generators
from bench.sensing.field import Field, write_yaml


def limited(kind, most):
    """Options that lower a soft limit of the program's."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))}


def assert_answers_as_the_whole(subject, *words, **options):
    cases = generators.write_cases(subject.file.parent / "case.csv", subject.observable, 1, seed=1)
    question = ["--cases", cases, "--mpe", "--json"]
    whole = line(sepset("run", subject.whole, *question))
    answer = line(sepset("run", subject.file, *question, *words, **options))
    for key in ("log_evidence", "mpe_log_probability"):
        assert answer[key] == pytest.approx(whole[key], rel=1e-9)
    wanted = whole["agents"]["whole"]["marginals"]
    errors = [abs(p - wanted[name][s]) for (_, name, s), p in probabilities(answer).items()]
    assert len(errors) > 2 * len(wanted) and max(errors) < 1e-9


def test_a_chain_is_deeper_than_the_stack(tmp_path):
    subject = generators.circuit(tmp_path, "chain", 1500, 9, seed=1)
    small_stack = limited(resource.RLIMIT_STACK, 1 << 20)
    assert_answers_as_the_whole(subject, "--in-process", "--root", "a0", **small_stack)


@pytest.mark.parametrize("method", ["minimal", "published"])
def test_a_star_has_a_directed_path_through_every_leaf(tmp_path, method):
    subject = generators.circuit(tmp_path, "star", 1500, 7, seed=1)
    assert_answers_as_the_whole(subject, "--in-process", "--method", method)


def test_daemons_need_more_descriptors_than_the_soft_limit(tmp_path):
    subject = generators.circuit(tmp_path, "star", 30, 7, seed=1)
    assert_answers_as_the_whole(subject, **limited(resource.RLIMIT_NOFILE, 24))


def test_communicate_gives_up_on_many_dead_agents(tmp_path, runtime_folder):
    system = json.loads(generators.circuit(tmp_path, "chain", 200, 7, seed=1).file.read_text())
    system["agents"] = {
        name: {"address": f"unix:{runtime_folder}/{name}"} for name in system["agents"]
    }
    failure = sepset("communicate", write_yaml(tmp_path / "dead.yaml", system), status=1).stderr
    assert failure.count("cannot be reached") == 10 and failure.endswith("and more\n")


def test_link_finds_a_long_chain(tmp_path):
    subject = generators.graph(tmp_path, "chain", 1000, 9, seed=1)
    sepset("link", tmp_path / "models", "--out", tmp_path / "linked.yaml")
    found, wanted = (
        {(frozenset(link["between"]), frozenset(link["shared"])) for link in system["links"]}
        for system in (
            yaml.safe_load((tmp_path / "linked.yaml").read_text()),
            json.loads(subject.file.read_text()),
        )
    )
    assert found == wanted


def test_a_long_field_has_the_same_sensor_names_at_every_station(tmp_path):
    stations, sensors = 150, 3
    subject = generators.field(tmp_path, "chain", stations, generators.EVENTS + sensors, seed=1)
    field = Field(stations, generators.EVENTS, sensors, seed=1)
    readings = field.sample(np.random.default_rng(1))[1]
    findings = [
        f"--observe=s{station}/d{sensor}={generators.STATES[int(alarm)]}"
        for (station, sensor), alarm in np.ndenumerate(readings)
    ]
    answer = line(sepset("run", subject.file, "--in-process", "--json", *findings))
    wanted = field.posterior(readings, range(stations), event=0)
    given = [agent["marginals"]["E0"]["yes"] for agent in answer["agents"].values()]
    assert given == pytest.approx([wanted] * stations, rel=1e-9, abs=0)
    assert (
        "or 140 more" in sepset("run", subject.file, "--in-process", "--query=d0", status=1).stderr
    )


@pytest.mark.parametrize("shape", ["chain", "star"])
def test_a_network_has_100_000_variables(tmp_path, shape):
    nodes = generators.tree_of_variables(shape, 100_000, seed=1)
    file = generators.write_bif(tmp_path / "network.bif", nodes)
    cases = generators.write_cases(tmp_path / "case.csv", [n.name for n in nodes[1:]], 1, seed=1)
    with cases.open() as text:
        seen = next(csv.DictReader(text))

    def log_joint(root):
        states = seen | {"x0": root}
        chances = ((n, n.yes[states[n.parents[0]] == "yes" if n.parents else 0]) for n in nodes)
        return math.fsum(math.log(p if states[n.name] == "yes" else 1 - p) for n, p in chances)

    logs = {root: log_joint(root) for root in generators.STATES}
    answer = line(sepset("run", file, "--cases", cases, "--query", "x0", "--mpe", "--json"))
    assert answer["log_evidence"] == pytest.approx(np.logaddexp(*logs.values()), rel=1e-11)
    assert answer["mpe_log_probability"] == pytest.approx(max(logs.values()), rel=1e-11)
    assert answer["agents"]["network"]["mpe"] == {"x0": max(logs, key=logs.get)}
