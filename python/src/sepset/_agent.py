"""One agent, as its owner sees it."""

import os
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ._answers import Answer, Freshness, Ranking
from ._channel import Channel, FilePath, pinned_tls
from ._errors import InputError, refusal
from ._names import Evidence, Keys, Labels, Names, Observation, Spelling, Variable, index_of, texts
from ._sensing import Interpretation
from .v1 import control_pb2, owner_pb2


@dataclass(frozen=True)
class Health:
    """How an agent is."""

    phase: str
    """`uncompiled`, `triangulated`, `compiled`, or `ready` once every neighbour has been heard."""
    freshness: Freshness
    failure: str | None
    """Why the latest compilation, or else the daemon's own work, failed."""


class Agent:
    """An agent's evidence and answers. `connect` and `system[name]` return one. Thread-safe."""

    def __init__(self, channel: Channel, labels: Labels, cluster: object = None) -> None:
        self._cluster = cluster  # A local daemon runs as long as anything refers to this.
        self._channel = channel
        self._labels = labels
        keys = Keys(
            [Variable.create(n, states, self.name, labels) for n, (_, states) in labels.items()]
        )
        # Only an agent that was started from a network has objects for its states.
        self._spelling = Spelling(lambda name: keys.find(name).objects if labels else {})

    @property
    def name(self) -> str:
        return self._channel.name

    @property
    def variables(self) -> dict[Hashable, list[Hashable]]:
        """Each variable's states."""
        described = self.describe().variables
        variables = (Variable.create(v.name, v.states, self.name, self._labels) for v in described)
        return {variable.label: variable.states for variable in variables}

    @property
    def evidence(self) -> dict[Hashable, Any]:
        """What was entered here: for each variable its state, or its weights by state."""
        entered: dict[Hashable, Any] = {}
        for observation in self.describe().evidence:
            label, states = self._label(observation.variable)
            if observation.HasField("state"):
                entered[label] = states.get(observation.state, observation.state)
            else:
                soft = observation.likelihood
                pairs = zip(soft.states, soft.weights, strict=True)
                entered[label] = {states.get(state, state): weight for state, weight in pairs}
        return entered

    def describe(self, *, structure: bool = False) -> owner_pb2.DescribeResponse:
        """The model's variables and size and, if asked, its graphs and trees."""
        request = owner_pb2.DescribeRequest(structure=structure)
        return self._channel.call(request, owner_pb2.DescribeResponse)

    def health(self) -> Health:
        health = self._channel.call(owner_pb2.GetHealthRequest(), owner_pb2.GetHealthResponse)
        return Health(
            control_pb2.Phase.Name(health.status.phase).removeprefix("PHASE_").lower(),
            Freshness.of(health.status),
            health.status.failure or health.maintenance_failure or None,
        )

    def observe(self, evidence: Evidence = None, /, **more: Any) -> None:
        """Enters evidence, which replaces any earlier on the same variables.

        A value is a state; or a likelihood, as a list or as weights by state; or None or NaN for
        "not observed". If any is faulty, none is entered.
        """
        self._enter(self._spelling.observations(evidence) + self._spelling.observations(more))

    def feed(self, readings: "Iterable[Mapping[Any, Any] | pd.Series[Any]] | pd.DataFrame") -> int:
        """Enters each item or row as `observe` would, as a stream that never waits for the disk.

        Returns the number of values stored. A faulty item raises, once all before it are stored.
        """
        items = readings.to_dict("records") if isinstance(readings, pd.DataFrame) else readings
        failures: list[Exception] = []

        def requests() -> Iterator[owner_pb2.FeedRequest]:
            try:
                for reading in items:
                    observations = map(_message, self._spelling.observations(reading))
                    yield owner_pb2.FeedRequest(readings=observations, row=True)
            except Exception as error:  # gRPC would cancel the call, and lose the cause.
                failures.append(error)

        stored = 0
        kinds = owner_pb2.FeedRequest, owner_pb2.FeedResponse
        for progress in self._channel.exchange(*kinds, requests()):
            if progress.failure:
                raise refusal(progress.failure)
            stored = progress.stored
        if failures:
            raise failures[0]
        return stored

    def retract(self, variables: Names = None) -> None:
        """Withdraws the evidence on one variable, on several, or by default on all."""
        request = owner_pb2.RetractRequest(variables=texts(variables), all=variables is None)
        self._channel.call(request, owner_pb2.RetractResponse)

    def query(self, variables: Names = None, *, mpe: bool = False) -> Answer:
        """Posteriors given this agent's evidence, and the others' as last communicated."""
        return self._answer(self._query(texts(variables), mpe))

    def watch(
        self, variables: Names = None, *, mpe: bool = False, seconds: float | None = None
    ) -> Generator[Answer, None, None]:
        """Yields the answer now, and again whenever it changes, for `seconds` or for ever.

        While there is none, as under impossible evidence, it yields an answer with an `error`.
        """
        query = owner_pb2.QueryRequest(variables=texts(variables), explain=mpe)
        request = owner_pb2.WatchRequest(query=query)
        for update in self._channel.stream(request, owner_pb2.WatchResponse, seconds):
            if update.HasField("answer"):
                yield self._answer(update.answer)
            else:
                yield Answer({}, Freshness(), error=refusal(update.error))

    def rank_tests(self, targets: Names, candidates: Names = None) -> Ranking:
        """Ranks the candidates (by default all) by expected information about the targets."""
        request = owner_pb2.RankTestsRequest(targets=texts(targets), candidates=texts(candidates))
        response = self._channel.call(request, owner_pb2.RankTestsResponse)
        tests = response.tests if candidates is None or request.candidates else []
        names = [self._label(test.variable)[0] for test in tests]
        bits = pd.Series([test.bits for test in tests], index_of(names, "variable"), float, "bits")
        freshness = Freshness.of(response)
        freshness.announce()
        return Ranking(bits, response.target_bits, freshness)

    def close(self) -> None:
        """Ends the connection and its watches. The agent keeps running, with its evidence."""
        self._channel.close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<sepset.Agent {self.name} at {self._channel.address}>"

    def _label(self, name: str) -> tuple[Hashable, Mapping[str, Hashable]]:
        return self._labels.get(name, (name, {}))

    def _enter(self, observations: list[Observation]) -> None:
        messages = map(_message, observations)
        request = owner_pb2.ObserveRequest(observations=messages, gaps_retract=True)
        self._channel.call(request, owner_pb2.ObserveResponse)

    def _query(self, names: list[str], mpe: bool) -> owner_pb2.QueryResponse:
        request = owner_pb2.QueryRequest(variables=names, explain=mpe)
        return self._channel.call(request, owner_pb2.QueryResponse)

    def _answer(self, response: owner_pb2.QueryResponse) -> Answer:
        states = {each.variable: each.states for each in response.marginals}
        variables = [Variable.create(*each, self.name, self._labels) for each in states.items()]
        return gather(variables, {self: response})


def connect(
    address: FilePath,
    *,
    key: FilePath | None = None,
    certificate: FilePath | None = None,
    agent_certificate: FilePath | None = None,
    timeout: float = 30,
) -> Agent:
    """Connects to a running agent as its owner.

    `address` is the path of its owner's socket, or the HOST:PORT of its owner's listener. TCP
    needs your `key`, your `certificate` (by default the key's name, with .crt) and the agent's.
    `timeout` limits each call, in seconds.
    """
    text = os.fspath(address)
    tls = None
    if text.startswith("unix:") or "/" in text or not text.rpartition(":")[2].isdigit():
        text = "unix:" + text.removeprefix("unix:")
        if key or certificate or agent_certificate:
            raise InputError(f"{text} is a Unix socket, which takes no key or certificate")
        path = Path(text.removeprefix("unix:"))
        if os.path.exists(path) and not path.is_socket():
            raise InputError(f"{path} is no socket: give the agent's NAME.sock, or HOST:PORT")
    elif key is None or agent_certificate is None:
        raise InputError(f"{text} is on TCP, which needs your `key` and the `agent_certificate`")
    else:
        tls = pinned_tls(key, certificate or Path(key).with_suffix(".crt"), agent_certificate)
    channel = Channel(text, "owner", timeout, tls=tls)
    try:
        health = channel.call(owner_pb2.GetHealthRequest(), owner_pb2.GetHealthResponse)
    except BaseException:
        channel.close()
        raise
    channel.name = health.status.agent
    return Agent(channel, {})


def _message(observation: Observation) -> owner_pb2.Observation:
    if len(observation) == 2:
        return owner_pb2.Observation(variable=observation[0], state=observation[1] or None)
    variable, states, weights = observation
    likelihood = owner_pb2.Observation.Weights(states=states, weights=weights)
    return owner_pb2.Observation(variable=variable, likelihood=likelihood)


def gather(variables: list[Variable], responses: Mapping[Agent, owner_pb2.QueryResponse]) -> Answer:
    """One answer from those of the agents that hold these variables. Warns if it is stale."""
    marginals: dict[tuple[str, str], list[float]] = {}
    explained: dict[tuple[str, str], Hashable] = {}
    interpretations = {}
    for agent, response in responses.items():
        for marginal in response.marginals:
            marginals[agent.name, marginal.variable] = list(marginal.probabilities)
        for each in response.explanation.assignments:
            explained[agent.name, each.variable] = _assigned(agent, each)[1]
        if response.HasField("interpretation"):
            found = response.interpretation
            events = dict(_assigned(agent, each) for each in found.events)
            interpretations[agent.name] = Interpretation.of(
                events, found.probability, found.coverage
            )
    answer = Answer(
        {variable: marginals[variable.agent, variable.name] for variable in variables},
        Freshness.of(*responses.values()),
    )
    answer.interpretations = interpretations
    first = next(iter(responses.values()))
    if explained:
        answer.mpe = {each.label: explained[each.agent, each.name] for each in variables}
    if all(response.HasField("log_evidence") for response in responses.values()):
        answer.log_evidence = first.log_evidence
        if first.explanation.HasField("log_probability"):
            answer.mpe_log_probability = first.explanation.log_probability
    answer.freshness.announce()
    return answer


def _assigned(agent: Agent, assignment: owner_pb2.Assignment) -> tuple[Hashable, Hashable]:
    label, states = agent._label(assignment.variable)
    return label, states.get(assignment.state, assignment.state)
