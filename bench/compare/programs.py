"""Runs and times the two programs, each as a whole process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ENGINES = ("ShaferShenoyInference", "LazyPropagation")
# pyAgrum reads probabilities as single-precision numbers.
TOLERANCE = 1e-6
# A pyAgrum that cannot load a network and answer three cases in this time has not finished.
PEER_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Run:
    seconds: float
    first_lines: list[Any]


def run(*command: object, lines: int = 1) -> Run:
    """Times a command that must print `lines` lines of JSON. They go through a pipe to `wc`."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout is not None
        head = b""
        while head.count(b"\n") < 2 and (piece := process.stdout.read(1 << 20)):
            head += piece
        printed = head.count(b"\n")
        if lines > 1:
            printed += int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))
    seconds = time.perf_counter() - start
    if process.returncode != 0 or printed != lines:
        sys.exit(
            f"status {process.returncode} and {printed} of {lines} lines from {process.args!r}"
        )
    return Run(seconds, [json.loads(line) for line in head.split(b"\n")[: min(2, lines)]])


@dataclass(frozen=True)
class Peer:
    """pyAgrum with one of its engines and thread counts, on some cases."""

    network: Path
    cases: Path
    engine: str
    threads: int

    def output(self, mode: str) -> bytes | None:
        """What peer.py prints, or None if it runs out of time or memory."""
        script = Path(__file__).with_name("peer.py")
        words = (sys.executable, script, mode, self.network, self.cases, self.engine, self.threads)
        try:
            return subprocess.check_output(list(map(str, words)), timeout=PEER_TIMEOUT_SECONDS)
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
            return None

    def seconds_per_case(self) -> float | None:
        output = self.output("time")
        return float(output) if output else None

    def seconds_cold(self) -> float | None:
        start = time.perf_counter()
        return time.perf_counter() - start if self.output("answer") else None

    def confirm(self, *runs: Run) -> bool:
        """Exits if a run's first answers are not pyAgrum's. False if pyAgrum does not finish."""
        lines = (self.output("check") or b"").splitlines()
        for index, wanted in enumerate(map(json.loads, lines)):
            for ours in runs:
                given = [
                    (name, marginal)
                    for agent in ours.first_lines[index]["agents"].values()
                    for name, marginal in agent["marginals"].items()
                ]
                error = max(abs(p - wanted[v][s]) for v, states in given for s, p in states.items())
                if error > TOLERANCE or dict(given).keys() != wanted.keys():
                    sys.exit(f"{self.network.name}: the answers differ, by up to {error:.1e}")
        return bool(lines)


def best_peer(network: Path, cases: Path) -> tuple[Peer, float] | None:
    """The fastest way to run pyAgrum and its seconds per case, or None if none finishes."""
    timed = []
    for engine in ENGINES:
        for threads in sorted({1, os.cpu_count() or 1}, reverse=True):
            peer = Peer(network, cases, engine, threads)
            seconds = peer.seconds_per_case()
            if seconds is None:
                break  # Fewer threads will not finish either.
            timed.append((peer, seconds))
    return min(timed, key=lambda pair: pair[1], default=None)
