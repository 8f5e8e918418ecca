"""A whole system on this machine, whose agents all belong to the caller."""

import contextlib
import json
import os
import re
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ._agent import Agent, gather, resolve
from ._answers import Answer, Drawing, Ranking, Results
from ._batch import Batch
from ._channel import Channel, FilePath
from ._cluster import Cluster, execute, flags, program
from ._errors import ImpossibleEvidenceError, InputError, SepsetError, UnreachableError
from ._fleet import Fleet
from ._names import Catalogue, Labels, Names, Variable, grouped, listed, unknown
from ._networks import write_network

Links = Mapping[tuple[str, str], Names] | Iterable[tuple[str, str]]


class System:
    """Running, compiled agents. `start` returns one, and `close` or the end of `with` stops it."""

    def __init__(
        self,
        cluster: Cluster,
        started: Mapping[str, Any],
        labels: Mapping[str, Labels],
        threads: int | None,
        timeout: float,
    ) -> None:
        sockets = started["agents"]
        self._cluster = cluster
        self._broken = False
        owners = [Channel(each["owner"], "owner", timeout, name=n) for n, each in sockets.items()]
        self.agents = {one.name: Agent(one, labels.get(one.name, {}), cluster) for one in owners}
        """Each agent, by name."""
        descriptions = [agent.describe() for agent in self.agents.values()]
        if descriptions[0].bare_graph:
            raise InputError("a bare graph has no probabilities; use `sepset triangulate`")
        sensing = started["sensing"]
        self._catalogue = Catalogue.of(descriptions, labels, sensing)
        first = owners[0].name
        self._fleet = Fleet(
            cluster,
            self._catalogue,
            owners,
            Channel(sockets[first]["control"], "coordinator", timeout, name=first),
            sensing,
            threads,
            timeout,
            batch_cases=started["batch_cases"],
            lanes=max(agent.lanes for agent in descriptions),
        )

    @property
    def variables(self) -> dict[Hashable, list[Hashable]]:
        """Each variable's states. Variables with the same name are `agent/name`."""
        return self._catalogue.states()

    @property
    def evidence(self) -> dict[Hashable, Any]:
        """What was entered at any agent: for each variable its state, or its weights by state."""
        return {
            self._catalogue.find(f"{name}/{variable}").label: value
            for name, agent in self.agents.items()
            for variable, value in agent.evidence.items()
        }

    def __getitem__(self, name: str) -> Agent:
        if name not in self.agents:
            raise unknown("the system has no agent", str(name), self.agents)
        return self.agents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.agents)

    def observe(
        self, evidence: "Mapping[Any, Any] | pd.Series[Any] | None" = None, /, **more: Any
    ) -> None:
        """Enters evidence on any agents' variables, as `Agent.observe` does on one's."""
        observations = resolve(self._catalogue, evidence, more)
        for name, variables in _by_agent(list(observations)).items():
            self.agents[name]._enter([observations[variable] for variable in variables])
        # Evidence that another holder was given directly would otherwise count as well.
        for name, agent in self.agents.items():
            if copies := [v.name for v in observations if name in v.holders and name != v.agent]:
                agent.retract(copies)

    def retract(self, variables: Names = None) -> None:
        """Withdraws the evidence on one variable, on several, or by default on all."""
        chosen = self._catalogue.select(variables, undecided=True)
        for name, agent in self.agents.items():
            if held := [variable.name for variable in chosen if name in variable.holders]:
                agent.retract(None if variables is None else held)

    def communicate(self, *, mpe: bool = False) -> None:
        """Has the agents exchange beliefs, and with `mpe` agree on an explanation.

        Raises UnreachableError if any is out of reach, once the others have communicated, and
        ImpossibleEvidenceError if their evidence turns out to be contradictory.
        """
        if not self._broken and not self._fleet.sensing:
            with contextlib.suppress(UnreachableError):
                return self._fleet.communicate(0, mpe)
        self._broken = True
        self._fleet.coordinate(0, mpe)
        self._broken = False

    def query(self, variables: Names = None, *, mpe: bool = False) -> Answer:
        """Communicates, and returns the posteriors of one variable, of several, or of all."""
        chosen = self._catalogue.select(listed(variables) or None)
        self._refresh(mpe)
        responses = {
            self.agents[name]: self.agents[name]._query([variable.name for variable in own], mpe)
            for name, own in _by_agent(chosen).items()
        }
        return gather(chosen, responses)

    def watch(
        self, variables: Names, *, mpe: bool = False, seconds: float | None = None
    ) -> Generator[Answer, None, None]:
        """`Agent.watch`, at an agent that holds all these variables."""
        chosen = self._catalogue.select(variables)
        agent = self._holder(chosen)
        self._refresh(mpe)
        return agent.watch([variable.name for variable in chosen], mpe=mpe, seconds=seconds)

    def rank_tests(self, targets: Names, candidates: Names = None) -> Ranking:
        """Communicates, and then `Agent.rank_tests`, at an agent that holds all those named."""
        wanted = self._catalogue.select(targets)
        offered = self._catalogue.select(listed(candidates))
        agent = self._holder(wanted + offered)
        self._refresh(False)
        names = None if candidates is None else [variable.name for variable in offered]
        return agent.rank_tests([variable.name for variable in wanted], names)

    def run(
        self,
        cases: pd.DataFrame,
        query: Names = None,
        *,
        likelihoods: Mapping[Any, Any] | None = None,
        mpe: bool = False,
    ) -> Results:
        """Answers each row as a case of its own. The live evidence plays no part.

        Each column is a variable, with None or NaN for "not observed". `likelihoods` hold in every
        case.
        """
        return Batch(self._fleet, _frame(cases), query, likelihoods or {}, mpe).answer()

    def draw(self, agent: str | None = None, *, view: str | None = None) -> Drawing:
        """The hypertree, or an agent's `moral`, `junction` or `linkage` view. Needs Graphviz."""
        words = flags(agent=agent, view=view, format="svg")
        return Drawing(self._cluster.command("draw", words, SepsetError))

    def close(self) -> None:
        """Stops the agents, and removes their sockets and evidence."""
        for channel in [self._fleet.root, *self._fleet.owners]:
            channel.close()
        self._cluster.close()

    def __enter__(self) -> "System":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "running" if self._cluster.close.alive else "closed"
        count = len(self._catalogue.variables)
        return f"<sepset.System, {state}: {count} variables in {', '.join(self.agents)}>"

    def _refresh(self, mpe: bool) -> None:
        # The answers will say what is stale, and what conflicts.
        with contextlib.suppress(UnreachableError, ImpossibleEvidenceError):
            self.communicate(mpe=mpe)

    def _holder(self, variables: list[Variable]) -> Agent:
        for name in [*(variable.agent for variable in variables[:1]), *self.agents]:
            if all(name in variable.holders for variable in variables):
                return self.agents[name]
        raise InputError(
            f"no one agent holds all of {[variable.label for variable in variables]}; "
            "ask each of system[NAME] about its own"
        )


def start(
    model: object,
    *,
    links: Links | None = None,
    owners: Mapping[Any, str] | None = None,
    sensing: Mapping[str, Any] | None = None,
    expected_cases: int | None = None,
    threads: int | None = None,
    timeout: float = 600,
) -> System:
    """Starts a daemon for each agent, and compiles. They never outlive this process.

    `model` is a system file, a model's file, a pgmpy or pyAgrum network, or a dict of models by
    agent. A dict takes `links`, as {("pump", "valve"): ["flow"]}, and `owners`, by variable.
    With `sensing`, which is that section of a system file, `links` is a list of pairs.

    `expected_cases` shortens the search for small trees, which is otherwise thorough. `threads` is
    for each agent, and `timeout` limits each call, in seconds.
    """
    cluster = Cluster()
    try:
        file, labels = _system_file(model, _sections(links, owners, sensing), cluster.folder)
        started = cluster.up(file, threads)
        words = flags(expected_cases=expected_cases, timeout=timeout, json=True)
        compiled = json.loads(cluster.command("compile", words, InputError))
        return System(cluster, started | compiled, labels, threads, timeout)
    except BaseException as error:
        cluster.close()
        if isinstance(error, InputError):
            # The caller has never seen the files that were written here.
            ours = re.escape(str(cluster.folder)) + r"/[\w.-]+(:\d+)?: "
            raise InputError(re.sub(ours, "", str(error))) from None
        raise


def run(
    model: object,
    cases: pd.DataFrame,
    query: Names = None,
    *,
    likelihoods: Mapping[Any, Any] | None = None,
    mpe: bool = False,
    **options: Any,
) -> Results:
    """Starts a system, answers the cases as `System.run` does, and stops it.

    The other options are those of `start`.
    """
    cases = _frame(cases)
    with start(model, **{"expected_cases": max(1, len(cases)), **options}) as system:
        return system.run(cases, query, likelihoods=likelihoods, mpe=mpe)


def communicate(
    system_file: FilePath,
    *,
    mpe: bool = False,
    key: FilePath | None = None,
    certificate: FilePath | None = None,
    timeout: float = 600,
) -> None:
    """Acts as the coordinator of agents that are already running, as `sepset communicate` does."""
    options = flags(mpe=mpe, key=key, certificate=certificate, timeout=timeout)
    execute([program(), "communicate", str(Path(system_file).absolute()), *options], SepsetError)


def _sections(
    links: Links | None, owners: Mapping[Any, str] | None, sensing: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Those that are given, as a system file has them."""

    def texts(names: Names) -> list[str]:
        return [str(name) for name in listed(names)]

    if isinstance(links, Mapping):
        entries = [{"between": texts(ends), "shared": texts(each)} for ends, each in links.items()]
    else:
        entries = [{"between": texts(ends)} for ends in links or []]
    owned = {str(variable): str(agent) for variable, agent in (owners or {}).items()}
    sections = {"links": entries, "owners": owned, "sensing": sensing}
    return {key: section for key, section in sections.items() if section}


def _system_file(
    model: object, sections: Mapping[str, Any], folder: Path
) -> tuple[Path, dict[str, Labels]]:
    """Writes into `folder` whatever is not a file yet."""
    if not isinstance(model, Mapping):
        if sections:
            raise InputError("`links`, `owners` and `sensing` go with a dict of models by agent")
        if isinstance(model, str | os.PathLike):
            return Path(model).expanduser(), {}
        model = {"network": model}
    agents, labels = {}, {}
    for number, (name, each) in enumerate(model.items()):
        if isinstance(each, str | os.PathLike):
            path = Path(each).expanduser().absolute()
        else:
            path = folder / f"{number}.bif"
            labels[str(name)] = write_network(each, path)
        agents[str(name)] = {"model": str(path)}
    system = {"agents": agents, **sections}
    file = folder / "system.yaml"
    file.write_text(json.dumps(system, ensure_ascii=False, default=str), "utf-8")  # JSON is YAML.
    return file, labels


def _by_agent(variables: list[Variable]) -> dict[str, list[Variable]]:
    return grouped((variable.agent, variable) for variable in variables)


def _frame(cases: object) -> pd.DataFrame:
    if not isinstance(cases, pd.DataFrame):
        raise InputError(f"cases are a pandas DataFrame, not a {type(cases).__name__}")
    return cases
