"""The commands that each kind of subject is timed on."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.scale.generators import Subject, write_cases

CASES = 16
VARIABLES_IN_A_PART = 100


@dataclass(frozen=True)
class Command:
    label: str
    words: tuple[object, ...]  # The first is the program.


def sepset(label: str, *words: object) -> Command:
    return Command(label, ("sepset", *words))


def runs(subject: Subject, *mode: str) -> Iterator[Command]:
    folder = subject.file.parent
    one = write_cases(folder / "case.csv", subject.observable, 1, seed=1)
    many = write_cases(folder / "cases.csv", subject.observable, CASES, seed=2)
    run = ("run", subject.file, *mode, "--cases")
    yield sepset("run", *run, one, "--json")
    yield sepset("run, as text", *run, one)
    yield sepset("run --mpe", *run, one, "--json", "--mpe")
    yield sepset("run --cases", *run, many, "--json")
    yield sepset("run --cases --mpe", *run, many, "--csv", "--mpe")
    yield sepset("run --report", *run, one, "--rank", "yes", "--report", folder / "report.html")


def triangulations(subject: Subject, *mode: str) -> Iterator[Command]:
    yield sepset("triangulate", "triangulate", subject.file, *mode, "--json")
    yield sepset(
        "triangulate published", "triangulate", subject.file, *mode, "--method", "published"
    )


def in_process(kind: str, subject: Subject, variables: int) -> Iterator[Command]:
    folder = subject.file.parent
    yield sepset("check", "check", subject.file)
    if kind != "graph":
        yield from runs(subject, "--in-process")
    if kind != "field":
        yield from triangulations(subject, "--in-process")
    yield sepset("draw", "draw", subject.file)
    yield sepset(
        "draw junction", "draw", subject.file, "--agent", subject.agent, "--view", "junction"
    )
    if kind in ("circuit", "graph"):
        yield sepset("link", "link", folder / "models")
    if kind in ("circuit", "network"):
        parts = ("--agents", max(2, variables // VARIABLES_IN_A_PART))
        yield sepset("split", "split", subject.whole, *parts, "--out", folder / "parts", "--force")


def throwaway_daemons(kind: str, subject: Subject) -> Iterator[Command]:
    if kind in ("circuit", "field"):
        yield from runs(subject)
    if kind in ("circuit", "graph"):
        yield from triangulations(subject)


def standing_daemons(kind: str, subject: Subject) -> Iterator[Command]:
    """In an order in which each can follow the last, from `up` to `down`."""

    def owner(*words: str) -> Command:
        where = ("--system", subject.file, "--agent", subject.agent)
        return Command(f"agent {words[0]}", ("sepset-agent", *words, *where))

    for name in ("up", "check", "compile"):
        yield sepset(name, name, subject.file)
    if kind != "graph":
        yield owner("observe", *(f"{name}=yes" for name in subject.own[::10]))
        yield sepset("communicate", "communicate", subject.file)
        yield owner("query")
        yield owner("watch", "--count", "1")
        yield owner("rank", "yes")
        if kind != "field":
            yield owner("next-test", subject.own[1])
        yield owner("retract", "--all")
    yield owner("status")
    yield owner("audit")
    yield sepset("status", "status", subject.file)
    yield sepset("down", "down", subject.file)
