"""`sepset split`, `link` and `draw`, troubleshooting, and results as CSV."""

import csv
import io
import math
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from awkward import NAMES, STATES, write_awkward
from programs import EXAMPLES, VENDORS, flags, line, lines, observed, owner, probabilities, sepset

CIRCUIT = EXAMPLES / "circuit" / "system.yaml"
EVIDENCE = flags("--observe", [finding for vendor in VENDORS for finding in observed(vendor)])


def run(file, *words, **options):
    return sepset("run", file, "--in-process", *words, **options)


def by_state(answer):
    return {key[1:]: probability for key, probability in probabilities(answer).items()}


def rows(done):
    return list(csv.reader(io.StringIO(done.stdout.removeprefix("\ufeff"))))


def write_subnet(path, names, first=0.5):
    path.write_text(
        "".join(
            f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n"
            f"probability ({name}) {{ table {first}, {1 - first}; }}\n"
            for name in names
        )
    )
    return path


def svg_of(*words):
    return ElementTree.fromstring(sepset("draw", *words, "--format", "svg").stdout)


def texts(svg):
    return [text.text for text in svg.findall(".//{*}text")]


def test_split_keeps_every_name_and_answer(tmp_path):
    model = write_awkward(tmp_path)
    assert "allows" not in sepset("split", model, "--agents", 3, "--out", tmp_path / "out").stdout
    words = ["--json", "--observe", f"{NAMES[-1]}={STATES[0]}"]
    parts = line(sepset("run", tmp_path / "out" / "system.yaml", *words))
    assert len(parts["agents"]) == 3
    assert set(by_state(parts)) == {(name, state) for name in NAMES for state in STATES}
    assert by_state(parts) == pytest.approx(by_state(line(run(model, *words))), abs=1e-12)


def test_split_says_when_fewer_fit_and_replaces_nothing_unasked(tmp_path):
    model = write_subnet(tmp_path / "part2.bif", "xy", 0.25)
    before = model.read_text()
    words = ["split", model, "--agents", 5, "--out", tmp_path]
    assert "part2.bif exists" in sepset(*words, status=1).stderr
    assert list(tmp_path.iterdir()) == [model] and model.read_text() == before
    assert "allows only 2 agents, not 5" in sepset(*words, "--force").stdout


def test_link_finds_the_circuit_again(circuit, tmp_path):
    proposed = tmp_path / "elsewhere" / "system.yaml"
    shutil.move(circuit.with_name("adder.bif"), circuit.with_name("the adder (v2).bif"))
    sepset("link", circuit.parent, "--out", proposed)
    answer = line(run(proposed, "--json", *EVIDENCE))
    assert "the_adder__v2_" in answer["agents"]
    assert by_state(answer) == pytest.approx(by_state(line(run(CIRCUIT, "--json", *EVIDENCE))))
    assert "exists" in sepset("link", circuit.parent, "--out", proposed, status=1).stderr


def test_link_names_a_symbolic_link_and_not_its_target(circuit, tmp_path):
    model = circuit.with_name("adder.bif")
    model.symlink_to(model.rename(tmp_path / "3fa9"))
    sepset("link", circuit.parent, "--out", tmp_path / "linked.yaml")
    assert "circuit/adder.bif" in (tmp_path / "linked.yaml").read_text()


def test_link_shows_the_loop(tmp_path):
    for name, variables in {"p": "xy", "q": "yz", "r": "zxw", "leaf": "wv"}.items():
        write_subnet(tmp_path / f"{name}.bif", variables)
    done = sepset("link", tmp_path, status=1)
    assert "in a loop:\n  p: x, y\n  q: y, z\n  r: x, z\nIn a tree" in done.stderr
    assert done.stdout == ""


def test_link_proposes_a_file_even_if_the_tables_disagree(tmp_path):
    models = [write_subnet(tmp_path / f"m{i}.bif", "x", 0.125 * i) for i in (1, 2)]
    done = sepset("link", *models, status=1)
    assert "shared: [x]" in done.stdout and "owners:" in done.stderr


def test_the_hypertree_has_its_agents_and_d_sepsets():
    assert sorted(texts(svg_of(CIRCUIT))) == sorted(
        [*VENDORS, *["a0, a1, b0, b1", "sum0, sum1, sum2"] * 2]
    )


def test_the_moral_graph_marks_fill_ins_and_shared_variables():
    svg = svg_of(CIRCUIT, "--agent", "adder")
    nodes = svg.findall(".//{*}g[@class='node']")
    doubled = {texts(node)[0] for node in nodes if len(node.findall("{*}ellipse")) == 2}
    assert doubled == {"a0", "a1", "b0", "b1", "sum0", "sum1", "sum2"}
    adder = line(sepset("triangulate", CIRCUIT, "--in-process", "--json"))["agents"]["adder"]
    assert len(svg.findall(".//{*}path[@stroke-dasharray]")) == len(adder["fill_ins"]) > 0
    tree = svg_of(CIRCUIT, "--agent", "adder", "--view", "junction")
    assert len(tree.findall(".//{*}g[@class='node']")) == adder["cliques"]


@pytest.mark.parametrize("view", ["hypertree", "moral", "junction", "linkage"])
def test_names_stay_text_in_drawings(tmp_path, view):
    model = write_awkward(tmp_path)
    sepset("link", model, shutil.copy(model, tmp_path / "twin.bif"), "-o", tmp_path / "s.yaml")
    shown = "\n".join(texts(svg_of(tmp_path / "s.yaml", "--agent", "twin", "--view", view)))
    assert [name for name in NAMES if name not in shown] == []


def test_draw_explains_what_it_cannot_do(tmp_path):
    assert sepset("draw", CIRCUIT, env={"PATH": ""}).stdout.startswith("graph ")
    done = sepset("draw", CIRCUIT, "-o", tmp_path / "a.svg", env={"PATH": str(tmp_path)}, status=1)
    assert "install Graphviz" in done.stderr
    assert '"adder"?' in sepset("draw", CIRCUIT, "--agent", "addr", status=1).stderr
    (vendors := tmp_path / "v.yaml").write_text("agents: {a: {address: 'unix:a.sock'}}")
    assert "their vendors" in sepset("draw", vendors, "--agent", "a", status=1).stderr


def test_csv_has_the_numbers_of_json():
    words = ["--cases", CIRCUIT.with_name("cases.csv"), "--mpe"]
    header, *table = rows(run(CIRCUIT, "--csv", *words))
    answers = lines(run(CIRCUIT, "--json", *words))
    assert len(set(header)) == len(header)
    for number, (row, answer) in enumerate(zip(table, answers, strict=True), 1):
        numbers = {f"P({name}={state})": p for (name, state), p in by_state(answer).items()}
        numbers |= {key: answer[key] for key in ("log_evidence", "mpe_log_probability")}
        states = {f"MPE({v})": s for a in answer["agents"].values() for v, s in a["mpe"].items()}
        cells = dict(zip(header, row, strict=True))
        assert {key: float(cells.pop(key)) for key in numbers} == pytest.approx(numbers, abs=1e-12)
        assert cells == states | {"case": str(number)}


def test_csv_keeps_a_row_for_an_impossible_case(tmp_path):
    model = write_subnet(tmp_path / "m.bif", "x", 1)
    done = run(model, "--csv", "--mpe", "--cases", "-", input="x\nb\na\n", status=1)
    assert rows(done)[1:] == [["1", "impossible", "", "", "", ""], ["2", "0", "1", "0", "0", "a"]]


@pytest.mark.parametrize("words", [["--mpe"], ["--rank", STATES[0], "--next-test", NAMES[1]]])
def test_no_cell_is_a_formula(tmp_path, words):
    done = run(write_awkward(tmp_path), "--csv", "--observe", f"{NAMES[0]}={STATES[0]}", *words)
    assert done.stdout.startswith("\ufeff")
    assert {"'" + STATES[0], "'" + NAMES[0]} & {cell for row in rows(done) for cell in row}
    for separator in ",;":
        for row in csv.reader(io.StringIO(done.stdout), delimiter=separator):
            assert not [cell for cell in row if cell.startswith(("=", "+", "@"))]


def test_sensing_agents_that_may_disagree_are_not_shown_as_one(tmp_path):
    system = shutil.copytree(EXAMPLES / "sensor-field", tmp_path / "field") / "system.yaml"
    assert line(run(system, "--json", "--next-test", "storm"))["target_bits"] > 0.01
    system.write_text(system.read_text().replace("sensing:", "sensing:\n  forward: own"))
    assert "different data" in run(system, "--next-test", "storm", status=1).stderr
    cells = dict(zip(*rows(run(system, "--csv", "--mpe", "--query", "storm")), strict=True))
    assert cells["log_evidence"] == "" and {"P(east/storm=no)", "P(west/storm=no)"} < set(cells)


def entropy(distribution):
    return -sum(p * math.log2(p) for p in distribution if p > 0)


def test_run_ranks_across_agents():
    targets = ["sum0_gate", "sum1_gate"]
    words = ["--json", *EVIDENCE]
    answer = line(run(CIRCUIT, *words, "--rank", "FAULTY", *flags("--next-test", targets)))
    faults = {name: p for (name, state), p in by_state(answer).items() if state == "faulty"}
    ranked = {place["variable"]: place["probability"] for place in answer["ranking"]}
    assert ranked == pytest.approx(faults)
    assert list(ranked.values()) == pytest.approx(sorted(faults.values(), reverse=True))

    # Observing the best test leaves the targets with that much less entropy, on average.
    best = answer["tests"][0]
    left = 0
    for state in [state for name, state in by_state(answer) if name == best["variable"]]:
        seen = ["--observe", f"{best['variable']}={state}", *flags("--next-test", targets)]
        after = line(run(CIRCUIT, *words, *seen))
        left += by_state(answer)[best["variable"], state] * after["target_bits"]
    assert best["bits"] == pytest.approx(answer["target_bits"] - left) and best["bits"] > 0.01
    alone = line(run(CIRCUIT, *words, "--next-test", targets[0], "--among", targets[0]))
    bits = entropy([faults[targets[0]], 1 - faults[targets[0]]])
    assert alone["tests"] == [{"variable": targets[0], "bits": pytest.approx(bits)}]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rank", "fualty"], 'did you mean "faulty"?'),
        (["--next-test", "sum0_gat"], 'did you mean "sum0_gate"?'),
        (["--rank", "faulty", "--cases", CIRCUIT.with_name("cases.csv")], "take one case"),
        (["--report", CIRCUIT.with_name("report.bif")], "must end in .html"),
        (["--csv", "--json"], "not both"),
    ],
)
def test_run_names_the_cause(words, message):
    assert message in run(CIRCUIT, *words, status=1).stderr


def test_a_vendor_troubleshoots_with_everyones_evidence(running_circuit, runtime_folder):
    for vendor in VENDORS:
        owner(running_circuit, vendor, "observe", *observed(vendor))
    sepset("communicate", running_circuit)
    targets = ["sum0_gate", "carry_gate"]
    central = line(
        run(CIRCUIT, "--json", *EVIDENCE, "--rank", "faulty", *flags("--next-test", targets))
    )
    own = line(owner(running_circuit, "adder", "query", "--json"))["agents"]["adder"]["marginals"]
    for words, key, measure in [
        (["rank", "faulty"], "ranking", "probability"),
        (["next-test", *targets], "tests", "bits"),
    ]:
        answer = line(owner(running_circuit, "adder", *words, "--json"))
        wanted = {x["variable"]: x[measure] for x in central[key] if x["variable"] in own}
        assert {x["variable"]: x[measure] for x in answer[key]} == pytest.approx(wanted, abs=1e-9)
        assert answer["stale"] == []
    assert "and 5 more" in owner(running_circuit, "adder", "rank", "faulty", "--top", 2).stdout

    [config] = Path(runtime_folder).glob("*/adder.yaml")
    assert {"to keypad", "to display", "to buzzer"} < set(
        texts(svg_of("--config", config, "--view", "linkage"))
    )
