"""Models that answer in this process."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.distributed
import joblib
import numpy as np
import pandas as pd
import programs
import pyagrum as gum
import pytest
import sepset
from support import CIRCUIT, SEEN, network

FIELD = programs.EXAMPLES / "sensor-field"
GATES = ["carry_gate", "half_gate"]


@pytest.fixture(scope="module")
def model():
    return sepset.load(CIRCUIT)


@pytest.fixture(scope="module")
def cases(model):
    return model.sample(500, list(SEEN), seed=1).set_axis(np.arange(500)[::-1])


def test_answers_are_those_of_the_daemons(model, circuit):
    evidence = {**SEEN, "carry": {"high": 3, "low": 1}, "SUM0": [1, 2], "sum1": None}
    circuit.observe(evidence)
    wanted, found = circuit.query(mpe=True), model.query(evidence=evidence, mpe=True)
    pd.testing.assert_frame_equal(found.to_frame(), wanted.to_frame(), atol=1e-12)
    assert (found.mpe, model.variables) == (wanted.mpe, circuit.variables)
    assert found.log_evidence == pytest.approx(wanted.log_evidence)
    assert found.mpe_log_probability == pytest.approx(wanted.mpe_log_probability)
    assert found.exact and found["ADDER/half"].equals(found["half"])
    ranking = circuit.rank_tests(GATES)
    everywhere = model.rank_tests(GATES, evidence=evidence)
    assert everywhere.bits[ranking.bits.index].values == pytest.approx(ranking.bits.values)


def test_a_query_keeps_nothing(model):
    prior = model.query("half").to_dict()
    assert model.query("half", {"half": "low"}).to_dict() == {"half": {"low": 1, "high": 0}}
    assert model.query("half").to_dict() == prior


def test_pyagrum_gives_the_same_answers():
    gum.initRandom(2)
    net = gum.randomBN(n=12, domain_size=3)
    model = sepset.load(net)
    for row in model.sample(20, seed=0).to_dict("records"):
        target, *seen = np.random.default_rng(len(str(row))).permutation(list(row))[:5].tolist()
        evidence = {name: row[name] for name in seen}
        wanted = gum.getPosterior(net, evs=evidence, target=target).toarray()
        assert model.query(target, evidence)[target].values == pytest.approx(wanted)


def test_a_networks_own_objects_stand_for_its_states():
    states = {7: [2, 1], "on": [True, False], "pair": [(0, 1), (1, 0)]}
    model = sepset.load(network(states, {"on": [7]}))
    assert model.variables == states
    answer = model.query(evidence={7: 1.0, "on": 0, "pair": (1, 0)}, mpe=True)
    assert answer.mpe == {7: 1, "on": False, "pair": (1, 0)}
    assert pickle.loads(pickle.dumps(model)).variables == states


@pytest.mark.parametrize(
    ("evidence", "error", "message"),
    [
        ({"hlaf": "low"}, sepset.UnknownNameError, 'did you mean "half"'),
        ({"half": [0, 0]}, sepset.InputError, "zero"),
        ({"half": []}, sepset.InputError, "must be numbers"),
        ({"half": "low", "HALF": "high"}, sepset.ImpossibleEvidenceError, "probability zero"),
        (["half"], sepset.InputError, "not a list"),
    ],
)
def test_faulty_evidence_is_named(model, evidence, error, message):
    with pytest.raises(error, match=message):
        model.query("half", evidence)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("absent.bif", {}, "absent.bif"),
        (programs.EXAMPLES / "graphs" / "system.yaml", {}, "bare graph"),
        (
            {"a": CIRCUIT.with_name("adder.bif")},
            {"links": {("a", "b"): "x"}},
            '^there is no agent "b"',
        ),
        (CIRCUIT, {"threads": -1}, "negative"),
    ],
)
def test_a_faulty_model_is_named(given, options, message):
    with pytest.raises(sepset.InputError, match=message):
        sepset.load(given, **options)


def test_each_agent_has_its_own_objects_for_states():
    models = {
        "p": network({"X": [False, True], "Pair": [(1, 2), (3, 4)]}),
        "q": network({"X": [0, 1]}),
    }
    model = sepset.load(models, links={("p", "q"): []})
    answer = model.query(evidence={"p/x": 1, "q/x": True, "pair": (3, 4)}, mpe=np.True_)
    assert answer.mpe == {"p/X": True, "Pair": (3, 4), "q/X": 1}
    assert answer["pair"].tolist() == [0, 1]


def test_a_ranking_matches_states_as_evidence_does():
    states = {"a": ["0", "1"], "b": ["0.5", "1.0"], "c": ["(0, 5]", "x"], "d": ["Yes", "No"]}
    answer = sepset.load(network(states)).query()
    for state, having in (1, "ab"), ("1.00", "ab"), (pd.Interval(0.0, 5.0), "c"), (True, "ad"):
        assert sorted(answer.rank(state).index) == list(having)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.query({"half": "low"}), "evidence="),
        (lambda model: model.query("half", {"half": "\ud800"}), "has no state"),
        (lambda model: model.query("half", {"half": [1, 2], "HALF": [1, 2]}), "same variable"),
        (lambda model: model.run(pd.DataFrame(), likelihoods={"half": "low"}), "weight for each"),
        (lambda model: model.sample(10**15), "in parts"),
        (lambda model: model.sample(2.5), "cannot draw"),
    ],
)
def test_a_slip_is_refused(model, call, message):
    with pytest.raises(sepset.SepsetError, match=message):
        call(model)


def test_names_may_come_from_a_generator(model, cases):
    assert list(model.predict(cases, iter(GATES))) == list(model.sample(1, iter(GATES))) == GATES


def test_python_exits_cleanly_while_a_daemon_thread_asks():
    script = """
import sys, threading, sepset
model, asked = sepset.load(sys.argv[1]), threading.Event()

def ask():
    while model.query():
        asked.set()

threading.Thread(target=ask, daemon=True).start()
asked.wait()
"""
    subprocess.run([sys.executable, "-c", script, CIRCUIT], check=True)


def test_predictions_leave_out_the_targets_own_column(model, cases):
    labelled = cases.assign(HALF_GATE="faulty")
    wanted = model.run(cases, GATES)
    assert model.predict_proba(labelled, GATES).equals(wanted.marginals)
    assert model.predict_proba(labelled, "half_gate").equals(wanted["half_gate"])
    likeliest = model.predict(labelled, "half_gate")
    assert likeliest.index.equals(cases.index)
    assert likeliest.tolist() == wanted["half_gate"].idxmax(axis=1).tolist()
    assert set(model.predict(cases)) == set(model.variables) - set(cases)


def test_samples_follow_the_posterior(model):
    drawn = model.sample(20_000, evidence=SEEN, seed=3)
    assert drawn.equals(model.sample(20_000, evidence=SEEN, seed=3))
    assert not model.sample(50).equals(model.sample(50))
    for name, posterior in model.query(evidence=SEEN).items():
        shares = drawn[name].value_counts(normalize=True, sort=False)
        assert shares.to_dict() == pytest.approx(posterior.to_dict(), abs=0.02)
    assert not model.run(drawn[:500], []).impossible.any()
    assert model.sample(0).shape == (0, len(model.variables))


@pytest.mark.parametrize(
    "file", ["circuit/system.yaml", "circuit/adder.bif", "sensor-field/system.yaml"]
)
def test_a_pickle_needs_no_file(file, tmp_path):
    path = shutil.copytree(programs.EXAMPLES, tmp_path / "examples") / file
    if path.suffix == ".bif":
        path = path.rename(path.with_name("my adder.bif"))
    model = sepset.load(path)
    pickled = pickle.dumps(model)
    shutil.rmtree(tmp_path / "examples")
    cases = model.sample(20, seed=0).iloc[:, -3:]
    assert pickle.loads(pickled).run(cases).marginals.equals(model.run(cases).marginals)


def test_a_field_that_lacks_data_says_so():
    models = {name: FIELD / f"{name}.bif" for name in ("north", "east", "south")}
    sensing = {"events": ["storm", "fire", "vehicle", "person"], "forward": "own"}
    field = sepset.load(models, links=[("north", "east"), ("east", "south")], sensing=sensing)
    answer = field.query("fire", {"heat": "alarm"})
    assert not answer.exact and answer.log_evidence is None
    assert answer.interpretations["north"].missing == ["south"]
    assert answer["north/fire"]["yes"] < answer["east/fire"]["yes"]
    with pytest.raises(sepset.InputError, match="different data"):
        field.sample(1)


def test_dask_workers_give_the_answers_of_one_process(model, cases):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with dask.distributed.Client(processes=True, host="127.0.0.1", **options) as client:
        halves = zip(client.nthreads(), [cases[:250], cases[250:]], strict=True)
        futures = [client.submit(model.predict_proba, half, workers=[w]) for w, half in halves]
        assert pd.concat(client.gather(futures)).equals(model.predict_proba(cases))


def test_joblib_and_threads_give_the_same_answers(model, cases):
    parts = [cases[first : first + 100] for first in range(0, 500, 100)]
    wanted = model.predict(cases, GATES)
    jobs = (joblib.delayed(model.predict)(part, GATES) for part in parts)
    assert pd.concat(joblib.Parallel(2)(jobs)).equals(wanted)
    with ThreadPoolExecutor(4) as pool:
        assert pd.concat(pool.map(lambda part: model.predict(part, GATES), parts)).equals(wanted)


def test_a_long_call_lets_threads_run_and_ends_on_ctrl_c(tmp_path):
    """The frame would take hours. The thread that interrupts it needs the GIL."""
    side = 16
    arcs = [f"v{i}->v{i + 1}" for i in range(side * side) if (i + 1) % side]
    arcs += [f"v{i}->v{i + side}" for i in range(side * (side - 1))]
    gum.saveBN(gum.fastBN(";".join(arcs)), str(tmp_path / "grid.bif"))
    script = """
import os, signal, sys, threading, time, numpy, pandas, sepset
signal.signal(signal.SIGINT, signal.default_int_handler)  # In the background, it is ignored.
model = sepset.load(sys.argv[1], expected_cases=1)
before = model.query("v255", {"v0": 1})
cases = pandas.DataFrame({"v0": numpy.zeros(3_000_000, int)})

def interrupt(start=time.process_time()):
    while time.process_time() < start + 1:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt).start()
try:
    model.run(cases, "v255")
except KeyboardInterrupt:
    print(model.query("v255", {"v0": 1}) == before)
"""
    words = [sys.executable, "-c", script, tmp_path / "grid.bif"]
    assert subprocess.check_output(words, text=True, timeout=120) == "True\n"
