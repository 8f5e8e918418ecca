"""A made-up sensor field: events and stations on one ring, with sensors that see what is near."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

PRIOR = 0.3
FALSE_ALARM = 0.1


class Field:
    def __init__(self, stations: int, events: int, sensors: int, seed: int = 1) -> None:
        random = np.random.default_rng(seed)
        self.names = [f"s{index}" for index in range(stations)]
        self.events = [f"E{index}" for index in range(events)]
        # The event that each station is nearest to, and decides.
        self.nearest = [round(index * events / stations) % events for index in range(stations)]
        # For each station and sensor, two events and how surely each sets it off.
        offsets = np.rint(random.normal(0, 1.2, (stations, sensors))).astype(int)
        first = np.array(self.nearest)[:, None] + offsets
        second = first + random.choice([-1, 1], first.shape)
        self.causes = np.stack([first, second], axis=-1) % events
        self.strengths = random.uniform([0.4, 0.1], [0.8, 0.4], self.causes.shape)

    def alarm(self, worlds: np.ndarray) -> np.ndarray:
        """The probability of an alarm, by world, station and sensor."""
        unmoved = np.prod(1 - self.strengths * worlds[:, self.causes], axis=-1)
        return np.asarray(1 - (1 - FALSE_ALARM) * unmoved)

    def sample(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The events, and the readings by station and sensor."""
        world = random.random(len(self.events)) < PRIOR
        alarm = self.alarm(world[None])[0]
        return world, random.random(alarm.shape) < alarm

    def posterior(self, readings: np.ndarray, stations: Iterable[int], event: int) -> float:
        """By enumeration, given the readings of some stations."""
        worlds = np.array(list(itertools.product((0, 1), repeat=len(self.events))))
        alarm = self.alarm(worlds)
        likelihoods = np.where(readings, alarm, 1 - alarm)[:, list(stations)].prod(axis=(1, 2))
        weights = np.where(worlds, PRIOR, 1 - PRIOR).prod(axis=1) * likelihoods
        return float(weights @ worlds[:, event] / weights.sum())

    def bif(self, station: int) -> str:
        sensors = [f"d{index}" for index in range(self.causes.shape[1])]
        text = "network station {\n}\n"
        for name in self.events + sensors:
            text += f"variable {name} {{ type discrete [ 2 ] {{ no, yes }}; }}\n"
        for name in self.events:
            text += f"probability ( {name} ) {{ table {1 - PRIOR}, {PRIOR}; }}\n"
        for name, (a, b), strengths in zip(
            sensors, self.causes[station], self.strengths[station], strict=True
        ):
            text += f"probability ( {name} | E{a}, E{b} ) {{\n"
            for present in itertools.product((0, 1), repeat=2):
                quiet = float((1 - FALSE_ALARM) * np.prod(1 - strengths * present))
                states = ", ".join(("no", "yes")[each] for each in present)
                text += f"  ({states}) {quiet}, {1 - quiet};\n"
            text += "}\n"
        return text


def write_yaml(path: Path, value: object) -> Path:
    path.write_text(json.dumps(value))
    return path


@contextmanager
def process(*words: object) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a program, with pipes to and from it, until the block ends."""
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, words)), stdin=pipe, stdout=pipe, bufsize=0) as running:
        try:
            yield running
        finally:
            running.terminate()


def run(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def await_socket(path: Path) -> None:
    deadline = time.monotonic() + 60
    while not path.exists():
        if time.monotonic() > deadline:
            raise TimeoutError(f"no agent listens on {path}")
        time.sleep(0.01)
