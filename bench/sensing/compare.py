"""Section 4 of Carver's paper, on real daemons whose links are slow.

All stations get their readings at once. A scheme is done when each station's posterior for its own
event is what enumeration gives on the data that the scheme should bring it.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.sensing.field import PRIOR, Field, await_socket, process, run, write_yaml
from bench.sensing.plot import Trial, plot
from bench.sensing.slow_link import SlowLinks

BRANCHING, DEPTH, EVENTS, SENSORS = 3, 2, 8, 4
AGENTS = (BRANCHING ** (DEPTH + 1) - 1) // (BRANCHING - 1)
PATIENCE = 60


@dataclass
class Scheme:
    name: str
    links: list[tuple[int, int]]
    formula: str
    seconds: Callable[[float, float], float]  # Of M and P.
    live: bool = False
    heard: list[int] | None = None  # In sensing, whom a station listens to, by offset on the ring.

    def sources(self, station: int) -> list[int]:
        offsets = range(AGENTS) if self.heard is None else [0, *self.heard]
        return [(station + offset) % AGENTS for offset in offsets]


def schemes() -> list[Scheme]:
    a, b, d, m = AGENTS, BRANCHING, DEPTH, SENSORS
    star = [(0, leaf) for leaf in range(1, a)]
    tree = [((child - 1) // b, child) for child in range(1, a)]
    found = []
    for live, how in ((False, ""), (True, ", live")):
        found += [
            Scheme(f"MSBN star{how}", star, "2M + 2aP", lambda M, P: 2 * M + 2 * a * P, live),
            Scheme(
                f"MSBN tree{how}",
                tree,
                "2dM + 2d(b+1)P",
                lambda M, P: 2 * d * M + 2 * d * (b + 1) * P,
                live,
            ),
        ]

    def sensing(name: str, fraction: float, formula: str, products: float) -> Scheme:
        nearest = [sign * step for step in range(1, a // 2 + 1) for sign in (1, -1)]
        heard = nearest[: round(fraction * (a - 1))]
        links = [
            (i, j)
            for i, j in itertools.combinations(range(a), 2)
            if min(j - i, a - j + i) <= max(heard)
        ]
        return Scheme(name, links, formula, lambda M, P: M + products * P, heard=heard)

    return [
        *found,
        sensing("all-to-all", 1, "M + (2a-1)P", 2 * a - 1),
        *(sensing(f"fraction {f}", f, "M + (m+4fa)P", m + 4 * f * a) for f in (0.5, 0.25)),
    ]


class Cluster:
    """The daemons of one scheme, each with an `observe -` and a `watch`."""

    def __init__(self, field: Field, scheme: Scheme, programs: Path, folder: Path) -> None:
        self.field, self.scheme, self.programs, self.folder = field, scheme, programs, folder
        self.system = folder / "system.yaml"
        self.beliefs = [float("nan")] * AGENTS
        self.changes: list[tuple[float, int, float]] = []
        self.changed = asyncio.Event()

    def write_files(self) -> None:
        names, events, scheme = self.field.names, self.field.events, self.scheme
        shared = {} if scheme.heard else {"shared": events}
        system: dict[str, object] = {
            "agents": {name: {"address": f"unix:{name}.peer"} for name in names},
            "links": [{"between": [names[a], names[b]], **shared} for a, b in scheme.links],
        }
        roles = {}
        for station, name in enumerate(names):
            roles[name] = {
                "decides": [events[self.field.nearest[station]]],
                "listens": [names[source] for source in scheme.sources(station)[1:]],
            }
            near = [names[a + b - station] for a, b in scheme.links if station in (a, b)]
            (self.folder / f"{name}.bif").write_text(self.field.bif(station))
            config = {
                "name": name,
                "model": f"{name}.bif",
                "listen": f"unix:{name}.peer",
                "neighbours": {n: {"address": f"unix:{n}.slow", "shared": events} for n in near},
                "events": events if scheme.heard else [],
                "live": scheme.live,
                "state": "none",
                "threads": 1,
                "log": {"level": "off"},
            }
            write_yaml(self.folder / f"{name}.yaml", config)
        if scheme.heard:
            system["sensing"] = {"events": events, "forward": "own", "agents": roles}
        write_yaml(self.system, system)

    async def start(self, links: SlowLinks, stack: ExitStack) -> None:
        def agent(name: str, *words: object) -> tuple[object, ...]:
            return self.programs / "sepset-agent", *words, "--config", self.folder / f"{name}.yaml"

        self.write_files()
        for name in self.field.names:
            stack.enter_context(process(*agent(name, "serve")))
            await links.relay(self.folder / f"{name}.slow", self.folder / f"{name}.peer")
        for name in self.field.names:
            await_socket(self.folder / f"{name}.sock")
        await self.coordinate("compile")
        self.feeds = []
        self.followers = []
        for station, name in enumerate(self.field.names):
            event = self.field.events[self.field.nearest[station]]
            self.feeds.append(stack.enter_context(process(*agent(name, "observe", "-"))).stdin)
            watch = stack.enter_context(process(*agent(name, "watch", event, "--json")))
            self.followers.append(asyncio.create_task(self.follow(station, event, watch.stdout)))
            stack.callback(self.followers[-1].cancel)

    async def coordinate(self, command: str) -> None:
        await asyncio.to_thread(run, self.programs / "sepset", command, self.system)

    async def follow(self, station: int, event: str, pipe: object) -> None:
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        async for line in reader:
            [part] = json.loads(line)["agents"].values()
            self.beliefs[station] = part["marginals"][event]["yes"]
            self.changes.append((time.monotonic(), station, self.beliefs[station]))
            self.changed.set()

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.changed.clear()
            await asyncio.wait_for(self.changed.wait(), PATIENCE)

    async def enter(self, states: list[list[str]], due: list[float]) -> tuple[float, float]:
        """Returns when the readings went in, and when the last station came to its answer."""
        self.changes.clear()
        start = time.monotonic()
        for feed, row in zip(self.feeds, states, strict=True):
            assert feed is not None
            feed.write("".join(f"d{i}={state}\n" for i, state in enumerate(row)).encode())
        if not self.scheme.live and not self.scheme.heard:
            await self.until(lambda: len({change[1] for change in self.changes}) == AGENTS)
            await self.coordinate("communicate")

        def reached(station: int, belief: float) -> bool:
            return abs(belief - due[station]) < 1e-9

        await self.until(lambda: all(itertools.starmap(reached, enumerate(self.beliefs))))
        arrivals: dict[int, float] = {}
        for when, station, belief in self.changes:
            if reached(station, belief):
                arrivals.setdefault(station, when)
        return start, max(arrivals.values())

    async def trial(self, links: SlowLinks, random: np.random.Generator) -> Trial:
        field = self.field
        world, readings = field.sample(random)
        due = [
            field.posterior(readings, self.scheme.sources(station), event)
            for station, event in enumerate(field.nearest)
        ]
        await links.fall_silent()
        links.sent.clear()
        start, end = await self.enter(np.where(readings, "yes", "no").tolist(), due)
        await links.fall_silent()

        right = [(PRIOR > 0.5) == world[event] for event in field.nearest]
        accuracy = [(0.0, float(np.mean(right)))]
        for when, station, belief in self.changes:
            right[station] = (belief > 0.5) == world[field.nearest[station]]
            accuracy.append((when - start, float(np.mean(right))))
        sent = sum(size for _, size in links.sent)
        await self.enter([[""] * SENSORS] * AGENTS, [PRIOR] * AGENTS)
        return Trial(end - start, sent, accuracy)


async def measure(scheme: Scheme, options: argparse.Namespace) -> list[Trial]:
    links = SlowLinks(options.delay)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(links.close)
        cluster = Cluster(Field(AGENTS, EVENTS, SENSORS), scheme, options.programs, folder)
        await cluster.start(links, stack)
        await cluster.until(lambda: np.allclose(cluster.beliefs, PRIOR))
        random = np.random.default_rng(2)
        return [await cluster.trial(links, random) for _ in range(options.trials)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path(__file__).parents[2] / "build/bin")
    parser.add_argument("--delay", type=float, default=0.1, help="seconds, each way")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against time and bytes")
    options = parser.parse_args()

    vector = np.ones(2**EVENTS)
    product = timeit.timeit(lambda: vector * vector, number=1000) / 1000
    print(f"a = {AGENTS}, e = {EVENTS}, M = {options.delay * 1e3:g} ms, P = {product * 1e6:.1f} us")
    results = {scheme.name: asyncio.run(measure(scheme, options)) for scheme in schemes()}
    medians = {name: statistics.median(t.seconds for t in each) for name, each in results.items()}
    print("| scheme | formula | predicted | measured | over all-to-all | bytes | right |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    for scheme in schemes():
        trials, median = results[scheme.name], medians[scheme.name]
        print(
            f"| {scheme.name} | {scheme.formula}",
            f"{scheme.seconds(options.delay, product) * 1e3:.0f} ms",
            f"{median * 1e3:.0f} ms",
            f"{median / medians['all-to-all']:.2f}",
            f"{statistics.median(t.bytes for t in trials) / 1e3:.0f} kB",
            f"{statistics.mean(t.accuracy[-1][1] for t in trials):.1%} |",
            sep=" | ",
        )
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
