"""Live evidence in a local system, held against the command line."""

import os
import signal

import numpy as np
import pandas as pd
import programs
import pytest
import sepset
from support import CIRCUIT, SEEN, daemon, network, processes


def test_answers_are_the_command_lines(circuit):
    findings = programs.flags("--observe", [f"{name}={state}" for name, state in SEEN.items()])
    words = [*findings, "--likelihood", "carry=low:1,high:3", "--mpe", "--json"]
    wanted = programs.line(programs.sepset("run", CIRCUIT, *words))
    circuit.observe(SEEN, carry={"high": 3, "low": 1})
    answer = circuit.query(mpe=True)

    for (_, variable, state), probability in programs.probabilities(wanted).items():
        assert answer[variable][state] == pytest.approx(probability, abs=1e-12)
    assert answer.log_evidence == pytest.approx(wanted["log_evidence"])
    assert answer.mpe_log_probability == pytest.approx(wanted["mpe_log_probability"])
    assert answer.mpe.keys() == circuit.variables.keys()
    assert circuit.run(pd.DataFrame([answer.mpe]), [], likelihoods={"carry": [1, 3]}).log_evidence[
        0
    ] == pytest.approx(answer.mpe_log_probability)
    assert not answer.stale
    assert answer.to_frame().loc[("carry", "high"), "probability"] == answer["carry"]["high"]


def test_evidence_is_replaced_and_retracted(circuit):
    prior = circuit.query()
    circuit.observe(half="low", sound="HIGH ", lamp1=[1, 4])
    circuit.observe(pd.Series({"half": "high", "sound": np.nan}))
    assert circuit.evidence == {"half": "high", "lamp1": {"low": 1, "high": 4}}
    circuit.retract([])
    circuit.retract("half")
    assert list(circuit.evidence) == ["lamp1"]
    assert circuit.query() != prior
    circuit.retract()
    assert circuit.query().to_frame().values == pytest.approx(prior.to_frame().values)


def test_evidence_given_to_any_holder_is_replaced(circuit):
    circuit["buzzer"].observe(sum0="low")
    circuit.observe(sum0="high")
    assert circuit.query("sum0")["sum0"]["high"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"hlaf": "low"}, 'unknown variable "hlaf"; did you mean "half"'),
        ({"half": 0}, '"half" has no state "0"'),
        ({"half": [1, 2, 3]}, "has 2 states"),
        ({"half": {"low": 1, "LOW": 2}}, "must name each"),
        ({"half": [0, 0]}, "every weight for half is zero"),
        ({"half": [1, np.nan]}, "not a number"),
        ({"half": ["low", "high"]}, "must be numbers"),
        ({"half": "low", "adder/half": "low"}, "are the same variable"),
    ],
)
def test_faulty_evidence_enters_nothing(circuit, evidence, message):
    with pytest.raises(sepset.InputError, match=message):
        circuit.observe({"switch_a0": "low", **evidence})
    assert circuit.evidence == {}


def test_a_watch_outlasts_impossible_evidence(circuit):
    updates = circuit.watch("sum0")
    assert 0 < next(updates)["sum0"]["high"] < 1
    circuit["buzzer"].observe(sum0="high")
    circuit.communicate()
    assert any(update["sum0"]["high"] == pytest.approx(1) for update in updates)

    circuit["adder"].observe(sum0="low")
    failed = next(update for update in updates if update.error)
    with pytest.raises(sepset.ImpossibleEvidenceError):
        failed["sum0"]
    with pytest.raises(sepset.ImpossibleEvidenceError, match="retract"):
        circuit.query()
    circuit.retract()
    circuit.communicate()
    assert any(update.error is None for update in updates)


def test_a_watch_ends_after_its_time(circuit):
    assert len(list(circuit["adder"].watch("half", seconds=0.05))) <= 1


def test_faults_are_ranked(circuit):
    circuit.observe(SEEN)
    answer = circuit.query()
    bad = circuit.variables["half_gate"][1]
    ranked = answer.rank(bad)
    assert ranked.is_monotonic_decreasing
    assert ranked.to_dict() == {v: p[bad] for v, p in answer.to_dict().items() if bad in p}


def test_private_variables_with_one_name_stay_apart():
    states = {"link": ["a", "b"], "wear": ["no", "yes"]}
    models = {
        name: network(states, {"wear": ["link"]}, seed=seed) for seed, name in enumerate("lr")
    }
    links = {("l", "r"): "link"}
    with pytest.raises(sepset.InputError, match="owners"):
        sepset.start(models, links=links)
    with sepset.start(models, links=links, owners={"link": "r"}) as system:
        assert list(system.variables) == ["link", "l/wear", "r/wear"]
        assert system.query()["link"].values == pytest.approx(models["r"].get_cpds("link").values)
        with pytest.raises(sepset.InputError, match='write "l/wear" or "r/wear"'):
            system.observe(wear="no")
        system.observe({"r/wear": "no"})
        assert system.evidence == {"r/wear": "no"}
        answer = system.query()
        assert answer["l/wear"]["no"] < answer["r/wear"]["no"] == pytest.approx(1)


def test_stale_answers_say_so(runtime):
    lost = "keypad"  # The first, which would have led the communication.
    with sepset.start(CIRCUIT) as system:
        pid = daemon(runtime, lost)
        os.kill(pid, signal.SIGKILL)
        programs.wait_until(lambda: pid not in processes(runtime))
        system.observe(lamp1="high")
        with pytest.warns(sepset.StaleWarning, match=lost) as warned:
            answer = system.query("sum0")
        assert warned[0].filename == __file__
        assert answer.stale and list(answer.freshness.stale) == [lost]
        assert answer.log_evidence is None
        assert answer["sum0"]["high"] > 0.9
        assert "STALE" in repr(answer) and "STALE" in answer._repr_html_()
        for call in (
            system.communicate,
            system[lost].query,
            lambda: system.run(pd.DataFrame([SEEN])),
        ):
            with pytest.raises(sepset.UnreachableError, match=lost):
                call()


def test_tests_are_ranked_by_mutual_information(circuit):
    circuit.observe({name: state for name, state in SEEN.items() if name != "half"})
    ranking = circuit.rank_tests("carry_gate")
    assert ranking.bits.is_monotonic_decreasing

    def entropy():
        return -sum(p * np.log2(p) for p in circuit.query("carry_gate")["carry_gate"] if p > 0)

    assert ranking.target_bits == pytest.approx(entropy())
    assert list(circuit.rank_tests("carry_gate", "half").bits.index) == ["half"]
    with pytest.raises(sepset.InputError, match="no one agent holds"):
        circuit.rank_tests("carry_gate", "sound")
    left = 0
    for state, probability in circuit.query("half")["half"].items():
        circuit.observe(half=state)
        left += probability * entropy()
    assert ranking.bits["half"] == pytest.approx(ranking.target_bits - left)


def test_drawings_show_in_a_notebook(circuit):
    assert "buzzer" in circuit.draw()._repr_svg_().partition("<svg")[2]
    assert "carry_gate" in circuit.draw("adder", view="junction")
