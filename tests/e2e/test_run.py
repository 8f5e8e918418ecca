"""`sepset run` and `sepset triangulate`, against the fixed interface."""

import gzip
import itertools
import math
import os

import pytest
from programs import EXAMPLES, VENDORS, flags, line, lines, observed, probabilities, sepset

CIRCUIT = EXAMPLES / "circuit" / "system.yaml"
EVIDENCE = flags("--observe", [finding for vendor in VENDORS for finding in observed(vendor)])
PUMP = """
network pump {}
variable seal { type discrete [ 2 ] { good, worn }; }
variable leak { type discrete [ 2 ] { no, yes }; }
probability ( seal ) { table 0.9, 0.1; }
probability ( leak | seal ) { (good) 1, 0; (worn) 0.25, 0.75; }
"""


@pytest.fixture
def pump(tmp_path):
    (path := tmp_path / "pump.bif").write_text(PUMP)
    return path


def test_one_model_is_one_agent(pump):
    zipped = pump.with_suffix(".bif.gz")
    zipped.write_bytes(gzip.compress(pump.read_bytes()))
    answer = line(sepset("run", zipped, "--observe", "leak=no", "--mpe", "--json"))
    assert answer["log_evidence"] == pytest.approx(math.log(0.925), abs=1e-12)
    assert answer["mpe_log_probability"] == pytest.approx(math.log(0.9), abs=1e-12)
    assert answer["agents"]["pump"]["mpe"] == {"seal": "good", "leak": "no"}
    marginals = answer["agents"]["pump"]["marginals"]
    assert marginals["leak"] == {"no": 1, "yes": 0}
    assert marginals["seal"]["worn"] == pytest.approx(0.025 / 0.925, abs=1e-12)


@pytest.mark.parametrize("weights", ["1,4", "yes:4,no:1"])
def test_likelihood(pump, weights):
    answer = line(sepset("run", pump, "--likelihood", f"leak={weights}", "--json"))
    assert answer["log_evidence"] == pytest.approx(math.log(0.925 + 4 * 0.075), abs=1e-12)


def test_daemons_answer_as_one_process_does(runtime_folder):
    daemons = line(sepset("run", CIRCUIT, *EVIDENCE, "--mpe", "--json"))
    assert daemons == line(sepset("run", CIRCUIT, *EVIDENCE, "--mpe", "--json", "--in-process"))
    assert list(daemons["agents"]) == VENDORS
    assert daemons["agents"]["adder"]["mpe"]["carry_gate"] == "faulty"
    assert os.listdir(runtime_folder) == []


def test_query_reports_every_copy():
    answer = line(sepset("run", CIRCUIT, "--query", "sum1", "--query", "keypad/a0_gate", "--json"))
    assert {key[:2] for key in probabilities(answer)} == {
        ("keypad", "a0_gate"),
        ("adder", "sum1"),
        ("display", "sum1"),
        ("buzzer", "sum1"),
    }


@pytest.mark.parametrize("options", [[], ["--in-process"], ["--in-process", "--threads", "1"]])
def test_many_cases_keep_their_order(tmp_path, options):
    header, *rows = (CIRCUIT.parent / "cases.csv").read_text().splitlines()
    singles = []
    for row in rows:
        pairs = zip(header.split(","), row.split(","), strict=True)
        evidence = flags("--observe", [f"{name}={state}" for name, state in pairs if state])
        singles.append(line(sepset("run", CIRCUIT, *evidence, "--json", "--in-process")))
    order = [index * index % 7 % len(rows) for index in range(3001)]
    (cases := tmp_path / "cases.csv").write_text("\n".join([header, *(rows[i] for i in order)]))
    answers = lines(sepset("run", CIRCUIT, "--cases", cases, "--json", *options))
    assert [answer["log_evidence"] for answer in answers] == pytest.approx(
        [singles[index]["log_evidence"] for index in order], abs=1e-9
    )
    assert probabilities(answers[-1]) == pytest.approx(probabilities(singles[order[-1]]), abs=1e-9)


def test_an_impossible_case_leaves_the_others(pump):
    cases = "seal\nworn\ngood\nworn\n"
    done = sepset(
        "run", pump, "--cases", "-", "--observe", "leak=yes", "--json", input=cases, status=1
    )
    first, second, third = lines(done)
    assert first == third
    assert first["log_evidence"] == pytest.approx(math.log(0.075), abs=1e-12)
    assert "impossible" in second["error"]
    assert "impossible in 1 of 3 cases" in done.stderr


def test_a_faulty_row_comes_after_the_answers_above_it(pump, tmp_path):
    (cases := tmp_path / "cases.csv").write_text("seal\nworn\nwron\ngood\n")
    done = sepset("run", pump, "--cases", cases, "--json", status=1)
    assert len(lines(done)) == 1
    assert "cases.csv:3" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--observe", "seal=good", "--observe", "leak=yes"], "the evidence is impossible"),
        (["--observe", "seal=good", "--observe", "seal=worn"], "is observed in two states"),
        (["--observe", "sael=good"], 'did you mean "seal"'),
        (["--query", "laek"], 'did you mean "leak"'),
        (["--root", "pmup"], 'did you mean "pump"'),
        (["--cases", "absent.csv"], "absent.csv"),
    ],
)
def test_errors_name_their_cause(pump, words, message):
    done = sepset("run", pump, *words, status=1)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("options", [[], ["--in-process"]])
def test_a_faulty_model_is_named_with_its_line(circuit, runtime_folder, options):
    (circuit.parent / "buzzer.bif").write_text("network buzzer {}\nvariable {")
    assert "buzzer.bif:2" in sepset("run", circuit, *options, status=1).stderr
    assert os.listdir(runtime_folder) == []


def test_a_model_too_large_for_memory_is_refused_with_the_estimate(tmp_path):
    # Every pair of 45 roots has a child, so the roots form one clique.
    pairs = [(a, b) for a in range(45) for b in range(a)]
    names = [f"r{a}" for a in range(45)] + [f"c{a}_{b}" for a, b in pairs]
    text = [f"variable {name} {{ type discrete [ 2 ] {{ n, y }}; }}" for name in names]
    text += [f"probability ( r{a} ) {{ table 0.4, 0.6; }}" for a in range(45)]
    rows = "(n, n) 0.1, 0.9; (n, y) 0.2, 0.8; (y, n) 0.3, 0.7; (y, y) 0.6, 0.4;"
    text += [f"probability ( c{a}_{b} | r{a}, r{b} ) {{ {rows} }}" for a, b in pairs]
    (model := tmp_path / "dense.bif").write_text("network dense {}\n" + "\n".join(text))
    assert "memory" in sepset("run", model, status=1).stderr
    assert line(sepset("triangulate", model, "--json"))["agents"]["dense"]["table_entries"] > 2**45


@pytest.mark.parametrize("method", ["minimal", "published"])
def test_triangulate_passes_fill_ins_along(method):
    system = EXAMPLES / "graphs" / "system.yaml"
    result = line(sepset("triangulate", system, "--method", method, "--root", "east", "--json"))
    assert result["rounds"] >= 1
    assert ["a", "b"] in result["agents"]["middle"]["fill_ins"]
    assert result["agents"]["west"]["table_entries"] == 32


def test_people_get_tables():
    assert "faulty  0.9607" in sepset("run", CIRCUIT, *EVIDENCE, "--query", "carry_gate").stdout
    assert "table entries" in sepset("triangulate", CIRCUIT).stdout


def test_findings_known_in_advance_bring_a_huge_network_within_reach(tmp_path):
    """Each pair of 50 causes has a child, so the only junction tree has 2^50 entries."""
    causes = [f"c{i}" for i in range(50)]
    pairs = list(itertools.combinations(causes, 2))
    names = causes + [a + b for a, b in pairs]
    rows = "(n, n) 0.9, 0.1; (n, y) 0.8, 0.2; (y, n) 0.7, 0.3; (y, y) 0.6, 0.4;"
    (model := tmp_path / "dense.bif").write_text(
        "network dense {}\n"
        + "".join(f"variable {name} {{ type discrete [2] {{ n, y }}; }}\n" for name in names)
        + "".join(f"probability ({cause}) {{ table 0.5, 0.5; }}\n" for cause in causes)
        + "".join(f"probability ({a}{b} | {a}, {b}) {{ {rows} }}\n" for a, b in pairs)
    )
    assert "memory" in sepset("run", model, status=1).stderr

    (case := tmp_path / "case.csv").write_text(",".join(causes[2:]) + "\n" + ",".join("y" * 48))
    answer = line(sepset("run", model, "--cases", case, "--observe", "c1=n", "--json"))
    assert answer["log_evidence"] == pytest.approx(49 * math.log(0.5))
    marginals = answer["agents"]["dense"]["marginals"]
    due = {"c0c1": 0.2, "c0c2": 0.3, "c1c2": 0.2, "c2c3": 0.4}
    assert {name: marginals[name]["y"] for name in due} == pytest.approx(due)


def test_empty_rows_below_the_cases_are_reported(circuit):
    cases = circuit.with_name("trailing.csv")
    cases.write_text("sound,lamp4\nlow,high\n,\n,\n")
    done = sepset("run", circuit, "--in-process", "--cases", cases, "--json")
    assert len(done.stdout.splitlines()) == 1
    assert "trailing.csv:3: skipped 2 empty rows" in done.stderr
