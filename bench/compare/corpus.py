"""Finds the networks and systems in a folder, and samples cases from them."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyagrum as gum
from numpy.typing import NDArray


@dataclass(frozen=True)
class Subject:
    """What Sepset is given, and the same model as one plain BIF file."""

    name: str
    file: Path
    whole: Path


def _unpack(file: Path, target: Path) -> Path:
    data = file.read_bytes()
    target.write_bytes(gzip.decompress(data) if file.suffix == ".gz" else data)
    return target


def _bif_files(folder: Path) -> dict[str, Path]:
    files = [*folder.rglob("*.bif"), *folder.rglob("*.bif.gz")]
    return {file.name.split(".")[0]: file for file in sorted(files)}


def networks(folder: Path, scratch: Path) -> list[Subject]:
    """The BIF files under `networks`, smallest first."""
    found = []
    for name, file in _bif_files(folder / "networks").items():
        plain = _unpack(file, scratch / f"{name}.bif")
        found.append(Subject(name, plain, plain))
    return sorted(found, key=lambda subject: subject.file.stat().st_size)


def systems(folder: Path, kind: str, scratch: Path) -> list[Subject]:
    """The systems under `kind` that have a `whole.bif` beside them, or a network of their name."""
    found = []
    for file in sorted((folder / kind).glob("*/system.yaml")):
        name = file.parent.name
        whole = _bif_files(file.parent).get("whole") or _bif_files(folder / "networks").get(name)
        if whole is not None:
            found.append(Subject(name, file, _unpack(whole, scratch / f"{name}-whole.bif")))
    return found


class Sampler:
    """Draws cases from a network's own distribution, so that each is possible.

    Alternately a tenth of all variables and a fifth of the leaves are observed.
    """

    def __init__(self, network: Path, seed: int | None) -> None:
        self._net = gum.loadBN(str(network))
        self._random = np.random.default_rng(seed)
        self._order = list(self._net.topologicalOrder())
        self._variables = [self._net.variable(node) for node in self._order]
        self.variables = len(self._order)
        self.states = sum(variable.domainSize() for variable in self._variables)

    def write(self, count: int, file: Path) -> Path:
        """Writes `count` fresh cases as CSV."""
        cells = [np.array([*variable.labels(), ""], dtype=object) for variable in self._variables]
        with file.open("w") as out:
            print(",".join(variable.name() for variable in self._variables), file=out)
            for first in range(0, count, 10_000):
                size = min(10_000, count - first)
                states = np.where(self._observed(size), self._states(size), -1)
                columns = [
                    cell[column].tolist() for cell, column in zip(cells, states, strict=True)
                ]
                out.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))
        return file

    def _states(self, count: int) -> NDArray[np.int64]:
        drawn: dict[str, NDArray[np.int64]] = {}
        for node in self._order:
            table = self._net.cpt(node)
            name, *parents = table.names  # The array's axes are in the opposite order.
            bounds = table.toarray().cumsum(-1)[tuple(drawn[p] for p in reversed(parents))]
            points = self._random.random((count, 1)) * bounds[..., -1:]
            drawn[name] = (points >= bounds).sum(-1)
        return np.array(list(drawn.values()))

    def _observed(self, count: int) -> NDArray[np.bool_]:
        everything = np.arange(len(self._order))
        leaves = np.flatnonzero([not self._net.children(node) for node in self._order])
        observed = np.zeros((len(everything), count), dtype=bool)
        for first, pool, share in ((0, everything, 10), (1, leaves, 5)):
            cases = np.arange(first, count, 2)
            ranks = self._random.random((len(pool), len(cases))).argsort(0)
            observed[pool[ranks[: max(1, len(pool) // share)]], cases] = True
        return observed
