"""A whole system on this machine, whose agents all belong to the caller."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ._agent import Agent, gather
from ._answers import Answer, Drawing, Ranking, Results
from ._channel import Channel, FilePath
from ._cluster import Cluster, execute, flags, program
from ._definition import Definition, Links
from ._errors import ImpossibleEvidenceError, InputError, SepsetError, UnreachableError
from ._library import Library, loading
from ._names import Evidence, Labels, Names, Observation, Variable, listed, unknown


class System:
    """Running, compiled agents. `start` returns one, and `close` or the end of `with` stops it."""

    def __init__(
        self,
        cluster: Cluster,
        sockets: Mapping[str, Mapping[str, str]],
        labels: Mapping[str, Labels],
        threads: int | None,
        timeout: float,
    ) -> None:
        from . import _native

        def connect(socket: str, role: str) -> dict[str, Channel]:
            return {n: Channel(each[socket], role, timeout, name=n) for n, each in sockets.items()}

        controls, owners = connect("control", "coordinator"), connect("owner", "owner")
        self._cluster = cluster
        self._channels = [*controls.values(), *owners.values()]
        self.agents = {n: Agent(each, labels.get(n, {}), cluster) for n, each in owners.items()}
        """Each agent, by name."""
        attached = _native.attach(
            cluster.file, _caller(controls), _caller(owners), int(threads or 0)
        )
        self._library = Library(attached, labels)

    @property
    def variables(self) -> dict[Hashable, list[Hashable]]:
        """Each variable's states. Variables with the same name are `agent/name`."""
        return self._library.states()

    @property
    def evidence(self) -> dict[Hashable, Any]:
        """What was entered at any agent: for each variable its state, or its weights by state."""
        return {
            self._library.find(f"{name}/{variable}")[0].label: value
            for name, agent in self.agents.items()
            for variable, value in agent.evidence.items()
        }

    def __getitem__(self, name: str) -> Agent:
        if name not in self.agents:
            raise unknown("the system has no agent", str(name), self.agents)
        return self.agents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.agents)

    def observe(self, evidence: Evidence = None, /, **more: Any) -> None:
        """Enters evidence on any agents' variables, as `Agent.observe` does on one's."""
        library = self._library
        observations = library.spelling.observations(evidence) + library.spelling.observations(more)
        library.system.check(observations)  # Before any agent has taken its part.
        parts: dict[str, list[Observation]] = defaultdict(list)
        for variable, observation in library.by_variable(observations).items():
            own: Any = (variable.name, *observation[1:])
            # Evidence that another holder was given directly would otherwise count as well.
            for holder in variable.holders:
                parts[holder].append(own if holder == variable.agent else (variable.name, ""))
        for name, part in parts.items():
            self.agents[name]._enter(part)

    def retract(self, variables: Names = None) -> None:
        """Withdraws the evidence on one variable, on several, or by default on all."""
        named = [copy for name in listed(variables) for copy in self._library.find(name)]
        chosen = self._library.copies if variables is None else named
        for name, agent in self.agents.items():
            if held := [variable.name for variable in chosen if name in variable.holders]:
                agent.retract(None if variables is None else held)

    def communicate(self, *, mpe: bool = False) -> None:
        """Has the agents exchange beliefs, and with `mpe` agree on an explanation.

        Raises UnreachableError if any is out of reach, once the others have communicated, and
        ImpossibleEvidenceError if their evidence turns out to be contradictory.
        """
        if self._library.system.communicate(bool(mpe)):
            raise ImpossibleEvidenceError(
                "the evidence is impossible; a query names the observations that conflict"
            )

    def query(self, variables: Names = None, *, mpe: bool = False) -> Answer:
        """Communicates, and returns the posteriors of one variable, of several, or of all."""
        chosen = self._library.select(listed(variables) or None)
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
        chosen = self._library.select(variables)
        agent = self._holder(chosen)
        self._refresh(mpe)
        return agent.watch([variable.name for variable in chosen], mpe=mpe, seconds=seconds)

    def rank_tests(self, targets: Names, candidates: Names = None) -> Ranking:
        """Communicates, and then `Agent.rank_tests`, at an agent that holds all those named."""
        wanted = self._library.select(targets)
        offered = self._library.select(listed(candidates))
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
        return self._library.run(cases, query, likelihoods, mpe)

    def draw(self, agent: str | None = None, *, view: str | None = None) -> Drawing:
        """The hypertree, or an agent's `moral`, `junction` or `linkage` view. Needs Graphviz."""
        words = flags(agent=agent, view=view, format="svg")
        return Drawing(self._cluster.command("draw", words, SepsetError))

    def close(self) -> None:
        """Stops the agents, and removes their sockets and evidence."""
        for channel in self._channels:
            channel.close()
        self._cluster.close()

    def __enter__(self) -> "System":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "running" if self._cluster.close.alive else "closed"
        count = len(self.variables)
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

    It takes what `load` does. `threads` is for each agent, and `timeout` limits each call, in
    seconds.
    """
    given = Definition.of(model, links, owners, sensing)
    cluster = Cluster()
    try:
        started = cluster.up(_write_files(given, cluster.folder), threads)
        words = flags(expected_cases=expected_cases, timeout=timeout)
        cluster.command("compile", words, InputError)
        system = System(cluster, started["agents"], given.labels, threads, timeout)
        if next(iter(system.agents.values())).describe().bare_graph:
            raise InputError("a bare graph has no probabilities; use `sepset triangulate`")
        return system
    except BaseException as error:
        cluster.close()
        if isinstance(error, InputError):
            # The caller has never seen the files that were written here.
            ours = re.escape(str(cluster.folder)) + r"/[\w.-]+(:\d+)?: "
            raise InputError(re.sub(ours, "", str(error))) from None
        raise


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


def _write_files(given: Definition, folder: Path) -> Path:
    """Writes into `folder` whatever is not a file yet, and returns the system's."""
    with loading():
        from . import _native

    if given.file is not None:
        return given.file
    for number, (name, network) in enumerate(given.networks.items()):
        path = given.files[name] = folder / f"{number}.bif"
        try:
            path.write_text(_native.to_bif(network), "utf-8", newline="")
        except SepsetError as error:
            raise InputError(f"{name}: {error}") from None
    file = folder / "system.yaml"
    file.write_text(given.system_file(), "utf-8")
    return file


def _caller(channels: Mapping[str, Channel]) -> Callable[..., tuple[int, bytes]]:
    return lambda agent, *call: channels[agent].call_with_bytes(*call)


def _by_agent(variables: list[Variable]) -> dict[str, list[Variable]]:
    groups = defaultdict(list)
    for variable in variables:
        groups[variable.agent].append(variable)
    return groups
