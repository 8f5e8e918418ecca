"""Times a batch through the Python package beside the same batch through `sepset run`.

FOLDER has `networks/NAME` with one BIF file and `systems/NAME` with a `system.yaml`, each with its
cases in `timing.csv`. Each figure is the best of several runs, which take turns.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import sepset

SCRIPT = """
import sys, pandas, sepset
sepset.run(sys.argv[1], pandas.read_csv(sys.argv[2], keep_default_na=False)).marginals
"""


def measure(program: Path, model: Path, cases: Path, runs: int) -> list[float]:
    def read() -> pd.DataFrame:
        return pd.read_csv(cases, keep_default_na=False)

    def execute(*words: object) -> None:
        subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, check=True)

    with sepset.start(model) as system:
        ways: list[Callable[[], object]] = [
            lambda: execute(program, "run", model, "--cases", cases, "--json"),
            lambda: sepset.run(model, read()).marginals,
            lambda: execute(sys.executable, "-c", SCRIPT, model, cases),
            lambda: system.run(read()).marginals,
        ]
        best = [float("inf")] * len(ways)
        for _ in range(runs):
            for index, way in enumerate(ways):
                start = time.perf_counter()
                way()
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.client", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--name", default="munin", help="default: munin")
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10], help="of the cases")
    parser.add_argument("--runs", type=int, default=3, help="default: 3")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    arguments = parser.parse_args()
    programs = (arguments.build / "bin").resolve()
    os.environ["SEPSET_BIN"] = str(programs)
    models = {
        "network": next(arguments.folder.glob(f"networks/{arguments.name}/*.bif*"), None),
        "system": next(arguments.folder.glob(f"systems/{arguments.name}/system.yaml"), None),
    }
    if not any(models.values()):
        parser.error(f"{arguments.folder} has no network or system {arguments.name}")

    print("| | cases | CLI | `sepset.run` | with Python's start | on a started system |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for kind, model in models.items():
        if model is None:
            continue
        header, *rows = (model.parent / "timing.csv").read_text().splitlines()
        for copies in arguments.copies:
            with tempfile.TemporaryDirectory() as scratch:
                cases = Path(scratch, "cases.csv")
                cases.write_text("\n".join([header, *rows * copies, ""]))
                cli, *others = measure(programs / "sepset", model, cases, arguments.runs)
            cells = " | ".join(f"{each:.2f} s ({each / cli:.2f})" for each in others)
            print(f"| {arguments.name}, {kind} | {len(rows) * copies:,} | {cli:.2f} s | {cells} |")


if __name__ == "__main__":
    main()
