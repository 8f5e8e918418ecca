"""Times every command at one size and at ten times that size, with its peak memory.

Memory is that of the largest process, daemons included. It needs GNU time, since a child of Python
would inherit Python's own peak.
"""

import argparse
import contextlib
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.scale import commands, generators
from bench.scale.commands import Command

KINDS = {
    "circuit": generators.circuit,
    "graph": generators.graph,
    "field": generators.field,
    "network": generators.network,
}
MAX_RATIO = 13


@dataclass(frozen=True)
class Series:
    """The smaller size, and what is multiplied by ten."""

    agents: int
    variables: int  # In each agent.
    grows: str
    daemons: bool = False

    def size(self, factor: float) -> tuple[int, int]:
        if self.grows == "agents":
            return round(self.agents * factor), self.variables
        return self.agents, round(self.variables * factor)

    def has(self, kind: str, shape: str) -> bool:
        """A network has one agent, and two agents have one shape."""
        if kind == "network":
            return self.grows == "variables"
        return self.grows == "agents" or shape == "chain"


SERIES = {
    "agents": Series(100, 100, "agents"),
    "variables": Series(2, 10_000, "variables"),
    "daemons": Series(10, 100, "agents", daemons=True),
    "daemon-variables": Series(2, 10_000, "variables", daemons=True),
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # Steadier on a busy machine, but leaves out standing daemons.
    megabytes: float


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def daemons_peak(runtime: Path) -> float:
    """In megabytes, of the largest agent whose config is in `runtime`."""
    peak = 0.0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if bytes(runtime) + b"/" in (process / "cmdline").read_bytes():
                for size in re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text()):
                    peak = max(peak, int(size) * 1024 / 1e6)
    return peak


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options = options
        self._scratch = scratch
        self._runtime = scratch / "run"
        self._runtime.mkdir(mode=0o700)

    def measure(self, series: Series, kind: str, shape: str, factor: float) -> dict[str, Cost]:
        agents, variables = series.size(factor)
        folder = (self._options.keep or self._scratch) / f"{kind}-{shape}-{agents}x{variables}"
        folder.mkdir(parents=True, exist_ok=True)
        subject = KINDS[kind](folder, shape, agents, variables, self._options.seed)
        if not series.daemons:
            total = variables * (1 if kind == "network" else agents)
            return self._best(commands.in_process(kind, subject, total))
        costs = self._best(commands.throwaway_daemons(kind, subject))
        standing = list(commands.standing_daemons(kind, subject))
        if any(map(self._wanted, standing)):
            try:
                costs |= self._best_of_rounds(standing)
            finally:
                self._time(standing[-1])
        return costs

    def _wanted(self, command: Command) -> bool:
        return re.fullmatch(self._options.only, command.label) is not None

    def _best(self, offered: Iterable[Command]) -> dict[str, Cost]:
        wanted = filter(self._wanted, offered)
        return {each.label: self._best_of_rounds([each])[each.label] for each in wanted}

    def _best_of_rounds(self, series: list[Command]) -> dict[str, Cost]:
        rounds = [list(map(self._time, series)) for _ in range(self._options.repeats)]
        return {each.label: min(costs) for each, *costs in zip(series, *rounds, strict=True)}

    def _time(self, command: Command) -> Cost:
        program, *words = map(str, command.words)
        peak = self._scratch / "peak"
        line = ["time", "-f", "%M", "-o", str(peak), str(self._options.programs / program), *words]
        cpu_start = children_cpu_seconds()
        start = time.perf_counter()
        done = subprocess.run(
            ["env", f"XDG_RUNTIME_DIR={self._runtime}", *line], stdout=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"status {done.returncode} from {program} {' '.join(words[:8])}")
        megabytes = max(int(peak.read_text()) * 1024 / 1e6, daemons_peak(self._runtime))
        return Cost(seconds, children_cpu_seconds() - cpu_start, megabytes)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.scale", description=__doc__)
    parser.add_argument("--series", nargs="+", choices=SERIES, default=list(SERIES))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    shapes = list(generators.SHAPES)
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    parser.add_argument("--only", default=".*", metavar="REGEX", help="the commands to time")
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes")
    parser.add_argument("--repeats", type=int, default=1, help="the quickest counts")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to leave the systems")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    return parser.parse_args()


def print_rows(title: str, small: dict[str, Cost], large: dict[str, Cost]) -> None:
    for label in small:
        cells = [title, label]
        for before, after, digits in zip(small[label], large[label], (3, 3, 0), strict=True):
            mark = "**" if after > MAX_RATIO * before else ""
            cells += [f"{before:.{digits}f}", f"{after:.{digits}f}"]
            cells.append(f"{mark}{after / before:.1f}{mark}")
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the daemons go down.
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.series:
            series = SERIES[name]
            factors = (options.scale, 10 * options.scale)
            sizes = " to ".join("{:,} x {:,}".format(*series.size(each)) for each in factors)
            print(f"\n## {name}: from {sizes} (agents x variables)\n")
            costs = "".join(f" {unit} | then | ratio |" for unit in ("seconds", "CPU", "MB"))
            print(f"| system | command |{costs}")
            print("| --- | --- |" + " ---: |" * 9, flush=True)
            for kind in options.kinds:
                for shape in (shape for shape in options.shapes if series.has(kind, shape)):
                    small, large = (bench.measure(series, kind, shape, each) for each in factors)
                    print_rows(f"{kind} {shape}", small, large)


if __name__ == "__main__":
    main()
