"""A UAI file that pyAgrum or pgmpy wrote is read rightly, or refused with a remedy."""

import math

import pyagrum as gum
import pytest
from pgmpy.readwrite import UAIWriter
from programs import line, probabilities, sepset
from support import network


def marginals(path):
    """By the variable's number, or None if the file is refused."""
    done = sepset("run", path, "--json", status=None)
    if done.returncode != 0:
        assert "BIF" in done.stderr
        return None
    found = {}
    for (_, variable, _), probability in probabilities(line(done)).items():
        found.setdefault(variable, []).append(probability)
    return list(found.values())


def assert_alike(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(sorted(found), sorted(expected), strict=True):
        assert one == pytest.approx(other, abs=1e-5)


def test_pyagrum(tmp_path):
    outcomes = set()
    for seed in range(1, 31):
        gum.initRandom(seed)
        net = gum.fastBN("a[3]->b->c[4]" if seed % 3 == 0 else f"a[{2 + seed % 2}]->c<-b;c->d[3]")
        inference = gum.LazyPropagation(net)
        expected = [inference.posterior(node).tolist() for node in net.nodes()]
        gum.saveBN(net, str(tmp_path / "model.uai"))
        found = marginals(tmp_path / "model.uai")
        outcomes.add(found is None)
        if found is None:
            gum.saveBN(gum.loadBN(str(tmp_path / "model.uai")), str(tmp_path / "model.bif"))
            found = marginals(tmp_path / "model.bif")
        assert_alike(found, expected)
    assert outcomes == {True, False}


def test_pgmpy(tmp_path):
    refused = 0
    for seed in range(30):
        states = {name: ["s0", "s1", "s2"][: 2 + (seed >> i) % 2] for i, name in enumerate("abc")}
        net = network(states, [{}, {"b": ["a"]}, {"c": ["a", "b"]}][seed % 3], seed=seed)
        joint = math.prod(cpd.to_factor() for cpd in net.get_cpds())
        others = [set(states) - {name} for name in states]
        expected = [list(joint.marginalize(each, inplace=False).values) for each in others]
        (tmp_path / "model.uai").write_text(str(UAIWriter(net)))
        found = marginals(tmp_path / "model.uai")
        if found is None:
            refused += 1
            net.save(str(tmp_path / "model.bif"))
            found = marginals(tmp_path / "model.bif")
        assert_alike(found, expected)
    assert 0 < refused < 30
