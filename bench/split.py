"""Splits each network in a folder, and holds the system against the whole network.

    python3 -m bench.split FOLDER [--agents 2 4 8] [--sepset build/bin/sepset]

Table entries are those that `sepset triangulate` reports, so they come from the agents' own
cooperative triangulation. Answers are compared on the cases.csv beside a network, or else without
evidence. The exit status is 1 if any system has too many entries or another answer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO = 1.2
TOLERANCE = 1e-9


class Sepset:
    def __init__(self, program: Path) -> None:
        self._program = program

    def output(self, *words: object) -> str:
        return subprocess.check_output([self._program, *map(str, words)], text=True)

    def entries(self, file: Path) -> float:
        agents = json.loads(self.output("triangulate", file, "--in-process", "--json"))["agents"]
        return float(sum(agent["table_entries"] for agent in agents.values()))

    def answers(self, file: Path, cases: Path) -> list[tuple[tuple[object, ...], float]]:
        """Every number of every case, with a key that is the same for each copy of a variable."""
        words = ["--cases", cases] if cases.exists() else []
        lines = self.output("run", file, "--in-process", "--json", *words).splitlines()
        numbers: list[tuple[tuple[object, ...], float]] = []
        for case, answer in enumerate(map(json.loads, lines)):
            numbers.append(((case,), answer["log_evidence"]))
            for agent in answer["agents"].values():
                for name, marginal in agent["marginals"].items():
                    numbers += [((case, name, state), p) for state, p in marginal.items()]
        return numbers


def measure(sepset: Sepset, network: Path, counts: list[int]) -> bool:
    """Prints a row for each count of agents, and returns whether all are within the limits."""
    cases = network.with_name("cases.csv")
    whole_entries = sepset.entries(network)
    whole = dict(sepset.answers(network, cases))
    passed = True
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            table = sepset.output("split", network, "--agents", count, "--out", folder)
            seconds = time.perf_counter() - start
            ratio = sepset.entries(Path(folder, "system.yaml")) / whole_entries
            answers = sepset.answers(Path(folder, "system.yaml"), cases)
        rows = [row.split() for row in table.splitlines() if row.startswith("part")]
        sizes = [int(row[1]) for row in rows]
        d_sepset = max((int(row[3]) for row in rows[1:]), default=0)
        error = max(abs(value - whole[key]) for key, value in answers)
        passed &= ratio <= MAX_RATIO and error <= TOLERANCE and dict(answers).keys() == whole.keys()
        print(
            f"| {network.name.split('.')[0]} | {len(rows)} | {min(sizes)} to {max(sizes)} "
            f"| {d_sepset} | {ratio:.3f} | {error:.0e} | {seconds:.2f} |",
            flush=True,
        )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds .bif or .bif.gz files, at any depth")
    parser.add_argument("--agents", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument("--sepset", type=Path, default=Path("build/bin/sepset"))
    options = parser.parse_args()
    networks = sorted([*options.folder.rglob("*.bif"), *options.folder.rglob("*.bif.gz")])
    if not networks:
        sys.exit(f"{options.folder} holds no network")
    print("| network | agents | variables | largest d-sepset | entries / whole | error | seconds |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    results = [measure(Sepset(options.sepset), network, options.agents) for network in networks]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
