"""Draws decision accuracy against time and against bytes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


@dataclass
class Trial:
    seconds: float
    bytes: int
    accuracy: list[tuple[float, float]]  # At each change, the share of stations that are right.

    def accuracy_at(self, times: np.ndarray) -> np.ndarray:
        changes, shares = np.array(self.accuracy).T
        return np.asarray(shares[np.searchsorted(changes, times, side="right") - 1])


def plot(results: dict[str, list[Trial]], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_time = figure.add_subplot(1, 2, 1)
    by_bytes = figure.add_subplot(1, 2, 2, sharey=by_time)
    slowest = max(np.median([trial.seconds for trial in trials]) for trials in results.values())
    times = np.linspace(0, 1.1 * float(slowest), 300)
    for name, trials in results.items():
        exact_mode = name.startswith("MSBN")
        accuracy = np.mean([trial.accuracy_at(times) for trial in trials], axis=0)
        [curve] = by_time.plot(times * 1e3, accuracy, "--" if exact_mode else "-", label=name)
        by_bytes.plot(
            np.median([trial.bytes for trial in trials]) / 1e3,
            np.mean([trial.accuracy[-1][1] for trial in trials]),
            "s" if exact_mode else "o",
            color=curve.get_color(),
            label=name,
            alpha=0.8,
        )
    by_time.set(xlabel="ms since the readings", ylabel="decisions that are right", xlim=0)
    by_time.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    by_bytes.set(xlabel="kB over all links, until they fall silent", xlim=0)
    for axes in (by_time, by_bytes):
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=100)
