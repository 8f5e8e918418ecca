"""pyAgrum's side of the comparison, as a script of its own so that it can be timed and stopped.

    peer.py answer|time|check NETWORK CASES ENGINE THREADS

`answer` prints the first case's marginals, and `check` prints those of the first few, with the
tables normalised as Sepset normalises them. `time` prints the seconds that a case takes.
"""

import csv
import json
import resource
import sys
import time
from itertools import islice

import pyagrum as gum

SAMPLE_SECONDS = 1.0
CHECKED_CASES = 2
# On a poor junction tree pyAgrum would otherwise take all of the machine's memory.
MAX_BYTES = 6 << 30


def main(mode: str, network: str, cases: str, engine_name: str, threads: str) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    net = gum.loadBN(network)
    if mode == "check":
        for node in net.nodes():
            net.cpt(node).normalizeAsCPT()
    engine = getattr(gum, engine_name)(net)
    engine.setNumberOfThreads(int(threads))
    names = {node: net.variable(node).name() for node in net.nodes()}

    def posteriors(row: dict[str, str]) -> dict[str, gum.Tensor]:
        engine.setEvidence({name: state for name, state in row.items() if state})
        engine.makeInference()
        return {name: engine.posterior(node) for node, name in names.items()}

    with open(cases, newline="") as file:
        rows = csv.DictReader(file)
        if mode == "time":
            posteriors(next(rows))  # The first case also pays for setting up.
            start = time.perf_counter()
            for count, row in enumerate(rows, 1):
                posteriors(row)
                # The two kinds of case alternate, and differ in cost.
                if count % 2 == 0 and time.perf_counter() - start > SAMPLE_SECONDS:
                    break
            print((time.perf_counter() - start) / count)
            return
        for row in islice(rows, CHECKED_CASES if mode == "check" else 1):
            marginals = {
                name: dict(zip(table.variable(0).labels(), table.tolist(), strict=True))
                for name, table in posteriors(row).items()
            }
            print(json.dumps(marginals))


if __name__ == "__main__":
    main(*sys.argv[1:])
