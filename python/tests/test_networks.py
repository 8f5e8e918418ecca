"""Networks of pgmpy and pyAgrum, held against those libraries' own arithmetic."""

import numpy as np
import pandas as pd
import pyagrum as gum
import pytest
import sepset
from pgmpy.factors import factor_product
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DynamicBayesianNetwork
from support import network

AWKWARD = ['say "a", b', " ends in \\", "<b>é</b>;\n// }", "table", "$x$ (0, 1]"]


def test_pgmpy_gives_the_same_answers():
    states = {"a": ["x", "y"], "b": [0, 1, 2], "c": ["p", "q", "r", "s"], "d": [True, False]}
    net = network(states, {"c": ["b", "a"], "d": ["a", "c"]})
    with sepset.start(net) as system:
        system.observe(d=False)
        answer = system.query(mpe=True)
    joint = factor_product(*(cpd.to_factor() for cpd in net.get_cpds()))
    joint.reduce([("d", False)])
    joint.normalize()
    for name in "abc":
        wanted = joint.marginalize(list(set("abc") - {name}), inplace=False).values
        assert answer[name].values == pytest.approx(wanted, rel=1e-14, abs=0)
    [best] = joint.assignment([joint.values.argmax()])
    assert answer.mpe == {**dict(best), "d": False}


def test_names_and_states_come_back_as_they_were():
    states = dict.fromkeys(AWKWARD, AWKWARD) | {7: [2, 1], ("t", 0): [(0, 1), (1, 0)]}
    states["on"] = [True, False]
    evidence = {AWKWARD[1]: AWKWARD[2], 7: 1, ("t", 0): (1, 0), "on": False}
    with sepset.start(network(states, {7: AWKWARD[:3]})) as system:
        assert system.variables == states
        system.observe(evidence)
        assert system.evidence == system["network"].evidence == evidence
        answer = system.query()
        results = system.run(pd.DataFrame([evidence]), mpe=True)
    for name, state in evidence.items():
        assert answer[name].idxmax() == results[name].iloc[0].idxmax() == state
        assert results.mpe.iloc[0].to_dict()[name] == state
    for page in answer._repr_html_(), results._repr_html_():
        assert "<b>" not in page and "&lt;b&gt;" in page


def test_a_parents_states_are_matched_by_name():
    net = network({"a": ["x", "y"], "b": ["u", "v"]}, {"b": ["a"]})
    net.remove_cpds("b")
    net.add_cpds(TabularCPD("b", 2, np.eye(2), ["a"], [2], {"b": ["u", "v"], "a": ["y", "x"]}))
    assert sepset.run(net, pd.DataFrame({"a": ["y"]}))["b"]["u"][0] == 1


def test_pyagrum_gives_the_same_answers():
    gum.initRandom(1)
    net = gum.fastBN("a{x|y|z}->c[3,6]<-b[0.5,1.5,4];c->d;a->d;gone->d")
    net.erase("gone")
    net.generateCPTs()
    net.changeVariableName("b", AWKWARD[0])
    net.addNoisyOR(gum.LabelizedVariable("alarm", "", 2), 0.1)
    net.addWeightedArc("d", "alarm", 0.7)
    net.addOR(gum.LabelizedVariable("either", "", 2))
    net.addArc("d", "either")
    net.addArc("alarm", "either")
    engine = gum.LazyPropagation(net)
    engine.setEvidence({"either": 1, "c": [0.1, 0.2, 0.3, 0.9]})
    with sepset.start(net) as system:
        system.observe(either=1, c=[0.1, 0.2, 0.3, 0.9])
        answer = system.query()
    assert set(answer) == net.names()
    for name, marginal in answer.items():
        assert tuple(marginal.index) == net.variable(name).labels()
        assert marginal.values == pytest.approx(engine.posterior(name).toarray(), rel=1e-14, abs=0)


def test_libraries_and_files_mix(tmp_path):
    file = tmp_path / "valve ü.bif"
    file.write_text(
        "variable flow { type discrete [2] { yes, no }; } probability (flow) { table 0.5 0.5; }"
        "variable drip { type discrete [2] { no, yes }; }"
        "probability (drip | flow) { (yes) 0.2 0.8; (no) 1 0; }"
    )
    pump = network({"flow": ["no", "yes"]}, tables={"flow": [[0.25], [0.75]]})
    gauge = gum.fastBN("flow{no|yes}->needle")
    gauge.cpt("flow").fillWith(0.5)
    links = {("pump", "valve"): ["flow"], ("pump", "gauge"): ["flow"]}
    with sepset.start({"valve": file, "pump": pump, "gauge": gauge}, links=links) as system:
        assert system.query("drip")["drip"]["yes"] == pytest.approx(0.6)


def test_what_cannot_be_represented_is_refused():
    def faulty(change):
        net = network({"a": ["x", "y"], "b": ["u", "v"]}, {"b": ["a"]})
        net.remove_cpds("b")
        net.add_cpds(*change)
        return net

    both = {"a": ["x", "y"], "b": ["u", "v"]}
    for model, message in [
        (gum.fastID("a->*d->$u"), "InfluenceDiagram cannot be a model"),
        (DynamicBayesianNetwork(), "DynamicBayesianNetwork cannot be a model"),
        (faulty([]), "'b' has no TabularCPD"),
        (faulty([TabularCPD("b", 2, [[1], [0]])]), "parents in the graph"),
        (faulty([TabularCPD("b", 2, np.eye(2), ["a"], [2])]), r"the states \[0, 1\]"),
        (faulty([TabularCPD("b", 2, np.eye(2) / 2, ["a"], [2], both)]), '^network: the row of "b"'),
    ]:
        with pytest.raises(sepset.InputError, match=message):
            sepset.start(model)
