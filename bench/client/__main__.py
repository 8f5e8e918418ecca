"""Times the Python package: single questions beside pyAgrum, and frames beside `sepset run`.

FOLDER has `networks/NAME` with one BIF file and `systems/NAME` with a `system.yaml`, each with its
cases in `timing.csv`. Each figure is the best of several runs, which take turns.
"""

import argparse
import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Hashable
from pathlib import Path

import pandas as pd
import pyagrum as gum
import sepset

QUESTIONS = 2000
SCRIPT = """
import sys, pandas, sepset
sepset.run(sys.argv[1], pandas.read_csv(sys.argv[2], keep_default_na=False)).marginals
"""


def best_seconds(ways: list[Callable[[], object]], runs: int) -> list[float]:
    best = [float("inf")] * len(ways)
    for _ in range(runs):
        for index, way in enumerate(ways):
            start = time.perf_counter()
            way()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def time_questions(file: Path, scratch: Path, runs: int) -> str:
    """Each question has one target, and observes a new choice of a fifth of the variables."""
    model = sepset.load(file)
    plain = scratch / "network.bif"
    plain.write_bytes(
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    )
    network = gum.loadBN(str(plain))
    chooser = random.Random(0)
    questions: list[tuple[Hashable, dict[Hashable, Hashable]]] = []
    for row in model.sample(QUESTIONS, seed=0).to_dict("records"):
        target, *observed = chooser.sample(list(row), 1 + max(2, len(row) // 5))
        questions.append((target, {name: row[name] for name in observed}))

    def ours() -> list[list[float]]:
        answers = (model.query(target, seen).to_dict()[target] for target, seen in questions)
        return [list(answer.values()) for answer in answers]

    def theirs() -> list[list[float]]:
        engine = gum.LazyPropagation(network)
        answers = []
        for target, seen in questions:
            engine.setTargets({target})
            engine.setEvidence(seen)
            answers.append(engine.posterior(target).tolist())
        return answers

    pairs = zip(ours(), theirs(), strict=True)
    if max(abs(p - q) for one, other in pairs for p, q in zip(one, other, strict=True)) > 1e-5:
        sys.exit(f"{file}: the answers differ")
    own, other = (1e6 * each / QUESTIONS for each in best_seconds([ours, theirs], runs))
    return f"{own:.1f} µs | {other:.0f} µs | {other / own:.1f}"


def time_frame(program: Path, model: Path, cases: Path, runs: int) -> str:
    """The CLI reads the file and prints JSON. Python has its frame, except as a whole script."""
    frame = pd.read_csv(cases, keep_default_na=False)

    def execute(*words: object) -> None:
        subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, check=True)

    with sepset.start(model) as system:
        ways: list[Callable[[], object]] = [
            lambda: execute(program, "run", model, "--cases", cases, "--json"),
            lambda: sepset.run(model, frame).marginals,
            lambda: execute(sys.executable, "-c", SCRIPT, model, cases),
            lambda: system.run(frame).marginals,
        ]
        cli, *others = best_seconds(ways, runs)
    return " | ".join([f"{cli:.3f} s", *(f"{each:.3f} s ({each / cli:.2f})" for each in others)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.client", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--names", nargs="+", default=["asia", "alarm", "hailfinder"])
    parser.add_argument("--cases", type=int, default=100_000, help="in a frame; default: 100000")
    parser.add_argument("--frames-only", action="store_true")
    parser.add_argument("--runs", type=int, default=3, help="default: 3")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    arguments = parser.parse_args()
    programs = (arguments.build / "bin").resolve()
    os.environ["SEPSET_BIN"] = str(programs)
    networks = [
        f for name in arguments.names for f in arguments.folder.glob(f"networks/{name}/*.bif*")
    ]
    systems = [
        f for name in arguments.names for f in arguments.folder.glob(f"systems/{name}/system.yaml")
    ]
    if not networks + systems:
        parser.error(f"{arguments.folder} has no network or system of those names")

    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.frames_only:
            print("| one question | Sepset | pyAgrum | ratio |\n| --- | ---: | ---: | ---: |")
            for file in networks:
                cells = time_questions(file, Path(scratch), arguments.runs)
                print(f"| {file.parent.name} | {cells} |")
        print("\n| a frame | CLI | `sepset.run` | a whole script | on started daemons |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for file in networks + systems:
            header, *rows = (file.parent / "timing.csv").read_text().splitlines()
            cases = Path(scratch, "cases.csv")
            repeated = (rows[index % len(rows)] for index in range(arguments.cases))
            cases.write_text("\n".join([header, *repeated, ""]))
            cells = time_frame(programs / "sepset", file, cases, arguments.runs)
            print(f"| {file.parent.parent.name}/{file.parent.name} | {cells} |")


if __name__ == "__main__":
    main()
