"""Seeded systems of any size. Each generator fills a folder, and says what to run there."""

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.sensing.field import Field, write_yaml

# The parent of each node but node 0.
SHAPES: dict[str, Callable[[int], int]] = {
    "chain": lambda node: node - 1,
    "star": lambda node: 0,
    "tree": lambda node: (node - 1) // 2,
}
STATES = ("no", "yes")
EVENTS = 4
# A gate reads the last wire and one of this many before it, which bounds the treewidth.
REACH = 3


@dataclass(frozen=True)
class Subject:
    file: Path  # A system file, or one model.
    agent: str  # One with the most links.
    observable: list[str]  # Any states of these are possible together.
    own: list[str]  # Variables of `agent`, whose states are as free.
    whole: Path | None = None  # The same network, unsectioned.


@dataclass(frozen=True)
class Variable:
    name: str
    parents: tuple[str, ...] = ()
    yes: Sequence[float] = (0.5,)  # By the parents' states, the last one's changing fastest.

    def declaration(self) -> str:
        return f"variable {self.name} {{ type discrete [ 2 ] {{ no, yes }}; }}\n"

    def table(self) -> str:
        if not self.parents:
            return (
                f"probability ( {self.name} ) {{ table {1 - self.yes[0]:g}, {self.yes[0]:g}; }}\n"
            )
        states = itertools.product(STATES, repeat=len(self.parents))
        rows = (
            f"({', '.join(s)}) {1 - p:g}, {p:g};" for s, p in zip(states, self.yes, strict=True)
        )
        return f"probability ( {self.name} | {', '.join(self.parents)} ) {{ {' '.join(rows)} }}\n"


def write_bif(path: Path, variables: Sequence[Variable]) -> Path:
    with path.open("w") as file:
        file.write("network generated {\n}\n")
        file.writelines(variable.declaration() for variable in variables)
        file.writelines(variable.table() for variable in variables)
    return path


def write_graph(path: Path, variables: Sequence[Variable]) -> Path:
    """The arcs as edges. Parents stay unmarried, so there are many cycles to fill in."""
    edges = (f"{parent} {child.name}\n" for child in variables for parent in child.parents)
    path.write_text("".join(edges))
    return path


def write_cases(path: Path, names: Sequence[str], cases: int, seed: int) -> Path:
    chance = random.Random(seed)
    rows = [names, *(chance.choices(STATES, k=len(names)) for _ in range(cases))]
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path


def write_system(
    folder: Path, models: Iterable[Path], links: Iterable[object], **sections: object
) -> Path:
    agents = {model.stem: {"model": str(model.relative_to(folder))} for model in models}
    return write_yaml(folder / "system.yaml", {"agents": agents, "links": list(links), **sections})


def model_path(folder: Path, name: str) -> Path:
    (folder / "models").mkdir(exist_ok=True)
    return folder / "models" / name


class Circuit:
    """Boards of gates that may be faulty, all on one power supply.

    A board reads two wires of its parent, and drives the parent's next gate. Directed paths
    therefore run through every board in turn, and cross each link both ways. A board has a gate for
    each child, so a star's centre has more than `variables` if it needs them.
    """

    def __init__(self, shape: str, agents: int, variables: int, seed: int) -> None:
        self._chance = random.Random(seed)
        self.power = Variable("power", yes=(0.99,))
        self.boards: list[list[Variable]] = []  # The variables whose tables each one has.
        self.links: list[dict[str, list[str]]] = []
        self._inputs = {0: ["in0", "in1"]}
        children: list[list[int]] = [[] for _ in range(agents)]
        for agent in range(1, agents):
            children[SHAPES[shape](agent)].append(agent)
        for agent in range(agents):
            self.boards.append(self._board(agent, children[agent], variables))
        self.boards[0] += [self.power, Variable("in0", yes=(0.3,)), Variable("in1", yes=(0.6,))]

    def subnet(self, agent: int) -> list[Variable]:
        """A board, with placeholders for what it reads from others."""
        board = self.boards[agent]
        read = {parent for variable in board for parent in variable.parents}
        return board + [Variable(name) for name in sorted(read - {each.name for each in board})]

    def _board(self, agent: int, children: list[int], variables: int) -> list[Variable]:
        room = variables - 3 - len(children)
        gates = max(room // 2, len(children) + 2)
        driven = {2 + i * (gates - 2) // len(children): child for i, child in enumerate(children)}
        wires = list(self._inputs[agent])
        board = []
        for gate in range(gates):
            other = wires[-2] if gate == 0 else self._chance.choice(wires[-1 - REACH : -1])
            if (child := driven.get(gate)) is not None:
                self._inputs[child] = wires[-2:]
                other = f"a{child}_out"
                shared = ["power", *wires[-2:], other]
                self.links.append({"between": [f"a{agent}", f"a{child}"], "shared": shared})
            broken = Variable(f"a{agent}_broken{gate}", ("power",), (0.5, 0.01))
            truth = self._chance.choice([(0, 0, 0, 1), (0, 1, 1, 1), (0, 1, 1, 0), (1, 1, 1, 0)])
            name = f"a{agent}_out" if gate == gates - 1 else f"a{agent}_wire{gate}"
            board += [broken, Variable(name, (broken.name, wires[-1], other), truth + (0.5,) * 4)]
            wires.append(name)
        if room % 2:
            board.append(Variable(f"a{agent}_lamp", (wires[-1],), (0.05, 0.9)))
        return board

    def write(self, folder: Path, writer: Callable[..., Path], suffix: str) -> Subject:
        agents = range(len(self.boards))
        models = [writer(model_path(folder, f"a{a}{suffix}"), self.subnet(a)) for a in agents]
        wires = [[each.name for each in board if "_wire" in each.name] for board in self.boards]
        return Subject(
            write_system(folder, models, self.links),
            agent="a0",
            observable=[name for names in wires for name in names[::10]],
            own=wires[0],
            whole=writer(folder / f"whole{suffix}", list(itertools.chain(*self.boards))),
        )


def circuit(folder: Path, shape: str, agents: int, variables: int, seed: int) -> Subject:
    return Circuit(shape, agents, variables, seed).write(folder, write_bif, ".bif")


def graph(folder: Path, shape: str, agents: int, variables: int, seed: int) -> Subject:
    return Circuit(shape, agents, variables, seed).write(folder, write_graph, ".graph")


def field(folder: Path, shape: str, agents: int, variables: int, seed: int) -> Subject:
    stations = Field(agents, EVENTS, variables - EVENTS, seed)
    names = stations.names
    models = [model_path(folder, f"{name}.bif") for name in names]
    for station, model in enumerate(models):
        model.write_text(stations.bif(station))
    links = [{"between": [names[SHAPES[shape](s)], names[s]]} for s in range(1, agents)]
    sensors = [f"d{index}" for index in range(variables - EVENTS)]
    return Subject(
        write_system(folder, models, links, sensing={"events": stations.events}),
        agent=names[0],
        observable=[f"{name}/{sensor}" for name in names for sensor in sensors[::10]],
        own=sensors,
    )


def tree_of_variables(shape: str, variables: int, seed: int) -> list[Variable]:
    """A Markov chain, naive Bayes, or a binary tree."""
    chance = random.Random(seed)
    nodes = [Variable("x0", yes=(0.4,))]
    for node in range(1, variables):
        yes = (chance.randint(5, 45) / 100, chance.randint(55, 95) / 100)
        nodes.append(Variable(f"x{node}", (f"x{SHAPES[shape](node)}",), yes))
    return nodes


def network(folder: Path, shape: str, agents: int, variables: int, seed: int) -> Subject:
    """One model, whose arcs have the shape."""
    del agents
    nodes = tree_of_variables(shape, variables, seed)
    file = write_bif(folder / "network.bif", nodes)
    names = [node.name for node in nodes[1:]]
    return Subject(file, agent="network", observable=names[::2], own=names, whole=file)
