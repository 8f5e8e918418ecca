"""Frames of cases, as users have them."""

import io

import numpy as np
import pandas as pd
import programs
import pytest
import sepset
from support import CIRCUIT, network

STATES = {
    "flag": ["True", "False"],
    "asked": ["yes", "no"],
    "count": ["2", "1", "0"],
    "ratio": ["0.1", "2.50"],
    "band": ["(0, 5]", "(5, 10]"],
    "murmur": ["None", "Loud", "NA"],
}


@pytest.fixture(scope="module")
def kinds():
    with sepset.start(network(STATES)) as system:
        yield system


def test_many_cases_get_the_command_lines_answers(circuit, tmp_path):
    random = np.random.default_rng(1)
    columns = ["lamp1", "sum0", "switch_a1", "sound", "a0", "half", "equal_lamp"]
    cases = pd.DataFrame(random.choice(["low", "high", None], (300, 7)), columns=columns)
    cases.index = pd.MultiIndex.from_arrays([random.integers(0, 3, 300), random.permutation(300)])
    cases.to_csv(tmp_path / "cases.csv", index=False)
    words = ["--cases", tmp_path / "cases.csv", "--likelihood", "carry=2,1", "--mpe", "--json"]
    wanted = programs.lines(programs.sepset("run", CIRCUIT, *words))

    circuit.observe(lamp2="high")
    results = circuit.run(cases, likelihoods={"carry": [2, 1]}, mpe=True)
    assert circuit.evidence == {"lamp2": "high"}
    assert results.marginals.index.equals(cases.index) and results.mpe.index.equals(cases.index)
    by_state = [{key[1:]: p for key, p in programs.probabilities(one).items()} for one in wanted]
    expected = [[one[column] for column in results.marginals.columns] for one in by_state]
    np.testing.assert_allclose(results.marginals, expected, atol=1e-12)
    np.testing.assert_allclose(results.log_evidence, [one["log_evidence"] for one in wanted])
    joint = [one["mpe_log_probability"] for one in wanted]
    np.testing.assert_allclose(results.mpe_log_probability, joint)
    again = circuit.run(results.mpe, [], likelihoods={"carry": [2, 1]})
    np.testing.assert_allclose(again.log_evidence, joint)

    narrow = circuit.run(cases, ["sound_gate", "a1", "half_gate"], likelihoods={"carry": [2, 1]})
    assert list(narrow) == ["sound_gate", "a1", "half_gate"]
    for name in narrow:
        np.testing.assert_allclose(narrow[name], results.marginals[name], atol=1e-12)


@pytest.mark.parametrize(
    ("name", "column", "states"),
    [
        ("flag", [False, True], ["False", "True"]),
        ("flag", pd.array([None, False], "boolean"), [None, "False"]),
        ("asked", [True, np.nan, False], ["yes", None, "no"]),
        ("asked", [" YES", "", "?", "n/a", pd.NA], ["yes", None, None, None, None]),
        ("count", [0, 2], ["0", "2"]),
        ("count", [0.0, np.nan], ["0", None]),
        ("count", pd.array([2, None], "Int64"), ["2", None]),
        ("count", pd.Categorical([0, None], [7, 0]), ["0", None]),
        ("ratio", np.array([0.1, 2.5], np.float32), ["0.1", "2.50"]),
        ("band", pd.cut([7, 1, 99], [0, 5, 10]), ["(5, 10]", "(0, 5]", None]),
        ("murmur", ["None", "NA", None], ["None", "NA", None]),
    ],
)
def test_values_stand_for_states(kinds, name, column, states):
    prior = kinds.query(name)[name]
    posteriors = kinds.run(pd.DataFrame({name.upper(): column}))[name]
    for (_, posterior), value, state in zip(posteriors.iterrows(), column, states, strict=True):
        wanted = prior if state is None else (prior.index == state).astype(float)
        np.testing.assert_allclose(posterior, wanted, atol=1e-12)
        kinds.observe({name: value})
        assert kinds.evidence.get(name) == state
    kinds.retract()


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        (pd.DataFrame({"asked": ["no", "yse"]}, ["p", "q"]), "at index 'q'.*did you mean .yes"),
        (pd.DataFrame({"asked": [0]}), '"asked" has no state "0"'),
        (pd.DataFrame({"aksed": ["no"]}), 'did you mean "asked"'),
        (pd.DataFrame([["no", "no"]], columns=["asked", "asked"]), "same variable"),
        (pd.DataFrame({"asked": [[1, 2]]}), "likelihoods"),
        ("cases.csv", "DataFrame"),
    ],
)
def test_faulty_cases_are_named(kinds, cases, message):
    with pytest.raises(sepset.InputError, match=message):
        kinds.run(cases)


def test_a_state_that_pandas_dropped_is_pointed_out(kinds):
    text = "murmur,flag\nNone,True\nNA,\n"
    with pytest.warns(sepset.CasesWarning, match="keep_default_na"):
        kinds.run(pd.read_csv(io.StringIO(text)))
    results = kinds.run(pd.read_csv(io.StringIO(text), keep_default_na=False))
    assert list(results["murmur"].idxmax(axis=1)) == ["None", "NA"]


def test_a_column_of_many_equal_texts_or_a_view_is_read_alike(kinds):
    texts = ["yes", "no", None] * 400
    wanted = kinds.run(pd.DataFrame({"asked": pd.Categorical(texts)})).marginals
    copies = [text and (text + " ").strip() for text in texts]
    backwards = pd.DataFrame({"asked": texts[::-1]}, dtype=object)[::-1].reset_index(drop=True)
    for cases in pd.DataFrame({"asked": copies}, dtype=object), backwards:
        assert kinds.run(cases).marginals.equals(wanted)


def test_frames_without_rows_or_columns(kinds):
    assert kinds.run(pd.DataFrame({"flag": []}), "flag", mpe=True).marginals.shape == (0, 2)
    assert kinds.run(pd.DataFrame(index=["a"])).log_evidence["a"] == pytest.approx(0)


def test_impossible_cases_leave_the_others():
    net = network({"a": [0, 1], "b": [0, 1]}, {"b": ["a"]}, {"b": np.eye(2)})
    cases = pd.DataFrame({"a": [0, 0, 1], "b": [0, 1, None]}, ["x", "y", "z"])
    with pytest.warns(sepset.CasesWarning, match="1 of 3 cases, first at index 'y'"):
        results = sepset.run(net, cases, mpe=True)
    assert results.impossible.to_dict() == {"x": False, "y": True, "z": False}
    np.testing.assert_allclose(results["b"][1], [0, np.nan, 1])
    np.testing.assert_allclose(results.mpe["b"].astype(float), [0, np.nan, 1])
    assert "impossible in 1" in results._repr_html_()
