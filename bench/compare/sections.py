"""The measurements. Each gives one row of its table, for one network or system."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.compare.corpus import Sampler, Subject
from bench.compare.programs import ENGINES, Peer, Run, best_peer, run

Row = dict[str, Any]

# A batch has as many cases as pyAgrum needs this long for.
PEER_BATCH_SECONDS = 600
# The size of the batch where pyAgrum does not finish.
FALLBACK_CASES = 200
COLD_RUNS = 3


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path
    seed: int | None
    # By the network's name, since a system and its twin share one.
    peers: dict[str, tuple[Peer, float] | None] = field(default_factory=dict)

    def sepset(self, *words: object, lines: int = 1, through: tuple[object, ...] = ()) -> Run:
        return run(*through, self.build / "bin" / "sepset", *words, "--json", lines=lines)

    def sample(self, subject: Subject, count: int) -> Path:
        return Sampler(subject.whole, self.seed).write(count, self.scratch / "cases.csv")

    def entries(self, file: Path, *flags: str) -> tuple[int, int, float]:
        """The fill-ins, table entries and seconds of a triangulation."""
        done = self.sepset("triangulate", file, *flags)
        agents = done.first_lines[0]["agents"].values()
        fill_ins = {frozenset(edge) for agent in agents for edge in agent["fill_ins"]}
        return len(fill_ins), int(sum(agent["table_entries"] for agent in agents)), done.seconds

    def race(self, subject: Subject, ways: dict[str, list[str]], cases: Path | None = None) -> Row:
        """Times pyAgrum on a sample, and then Sepset in some ways on `cases` or a whole batch."""
        if subject.name not in self.peers:
            self.peers[subject.name] = best_peer(subject.whole, self.sample(subject, 10_000))
        best = self.peers[subject.name]
        if cases is None:
            count = math.ceil(PEER_BATCH_SECONDS / best[1]) if best else FALLBACK_CASES
            cases = self.sample(subject, count)
        else:
            count = len(cases.read_text().splitlines()) - 1
            if best:
                seconds = replace(best[0], cases=cases).seconds_per_case()
                best = (best[0], seconds) if seconds else None
        runs = {
            way: self.sepset("run", subject.file, "--cases", cases, *flags, lines=count)
            for way, flags in ways.items()
        }
        if best and not replace(best[0], cases=cases).confirm(*runs.values()):
            best = None
        return {
            "cases": count,
            "pyAgrum, ms a case": best and best[1] * 1e3,
            **{f"{way}, ms a case": done.seconds * 1e3 / count for way, done in runs.items()},
            "times faster": best and best[1] * count / next(iter(runs.values())).seconds,
        }

    def second_of_work(self, subject: Subject) -> tuple[int, int]:
        """The table entries, and about as many cases as one thread answers in a second."""
        entries = self.entries(subject.file)[1]
        return entries, max(32, int(5e9 / (entries + 200 * Sampler(subject.whole, 0).states)))


def trees(bench: Bench, subject: Subject) -> Row:
    _, entries, seconds = bench.entries(subject.file)
    return {"table entries": entries, "seconds": seconds}


def cooperation(bench: Bench, subject: Subject) -> Row:
    results = {
        "central": bench.entries(subject.whole),
        "published": bench.entries(subject.file, "--method", "published"),
        "minimal": bench.entries(subject.file, "--method", "minimal"),
    }
    return {
        "variables": Sampler(subject.whole, 0).variables,
        **{f"fill-ins, {method}": result[0] for method, result in results.items()},
        **{f"entries, {method}": result[1] for method, result in results.items()},
    }


def batches(bench: Bench, subject: Subject) -> Row:
    return bench.race(subject, {"Sepset": []})


def distributed(bench: Bench, subject: Subject) -> Row:
    row = bench.race(subject, {"daemons": [], "in process": ["--in-process"]})
    return row | {"daemons / in process": row["daemons, ms a case"] / row["in process, ms a case"]}


def short(bench: Bench, subject: Subject) -> Row | None:
    cases = subject.file.with_name("timing.csv")
    return bench.race(subject, {"daemons": []}, cases) if cases.exists() else None


def cold(bench: Bench, subject: Subject) -> Row:
    """The two kinds of case prune a network very differently, so this gives the worse ratio."""
    header, *cases = bench.sample(subject, 2).read_text().splitlines(keepends=True)
    rows = []
    for case in cases:
        (file := bench.scratch / "case.csv").write_text(header + case)
        rows.append(cold_case(bench, subject, file))
    return min(rows, key=lambda row: row["times faster"] or math.inf)


def cold_case(bench: Bench, subject: Subject, case: Path) -> Row:
    theirs = []
    for engine in ENGINES:
        peer = Peer(subject.whole, case, engine, threads=0)  # Its default.
        for _ in range(COLD_RUNS):
            if (seconds := peer.seconds_cold()) is None:
                break
            theirs.append(seconds)
    ours = min(
        bench.sepset("run", subject.file, "--cases", case).seconds
        for _ in range(COLD_RUNS * len(ENGINES))
    )
    return {
        "pyAgrum, ms": min(theirs) * 1e3 if theirs else None,
        "Sepset, ms": ours * 1e3,
        "times faster": min(theirs) / ours if theirs else None,
    }


def live(bench: Bench, subject: Subject) -> Row:
    return dict(run(bench.build / "bin" / "live_benchmark", subject.file).first_lines[0])


def memory(bench: Bench, subject: Subject) -> Row:
    entries, count = bench.second_of_work(subject)
    report = bench.scratch / "peak"

    # A child of this process would be charged with this process's own peak, so GNU time starts it.
    def megabytes(count: int) -> float:
        words = ("run", subject.file, "--cases", bench.sample(subject, count), "--threads", 1)
        bench.sepset(*words, lines=count, through=("time", "--format=%M", f"--output={report}"))
        return int(report.read_text()) * 1024 / 1e6

    return {
        "cases": count,
        "peak, MB": megabytes(count),
        "with three times the cases": megabytes(3 * count),
        "64 MB + 16 bytes an entry": 64 + 16 * entries / 1e6,
    }


def mpe(bench: Bench, subject: Subject) -> Row:
    count = bench.second_of_work(subject)[1]
    words = ("run", subject.file, "--cases", bench.sample(subject, count))
    without, both = (
        min(bench.sepset(*words, *flags, lines=count).seconds for _ in range(2))
        for flags in ([], ["--mpe"])
    )
    return {
        "cases": count,
        "marginals, s": without,
        "with `--mpe`, s": both,
        "ratio": both / without,
    }


# For each section, its measurement and the subfolders that it is made on.
SECTIONS: dict[str, tuple[Callable[[Bench, Subject], Row | None], list[str]]] = {
    "trees": (trees, ["networks"]),
    "cooperation": (cooperation, ["published", "systems"]),
    "batches": (batches, ["networks"]),
    "cold": (cold, ["networks"]),
    "distributed": (distributed, ["systems"]),
    "short": (short, ["systems"]),
    "live": (live, ["systems"]),
    "memory": (memory, ["networks"]),
    "mpe": (mpe, ["networks"]),
}
