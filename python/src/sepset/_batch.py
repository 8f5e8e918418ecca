"""Deals a frame of cases out to the agents, and gathers their answers."""

import math
import os
import secrets
from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._answers import Results
from ._channel import Channel
from ._errors import CasesWarning, InputError, UnreachableError, warn
from ._names import Catalogue, Names, Variable, index_of
from .v1 import control_pb2, owner_pb2

# A piece of a batch is large enough to pay for its calls, and within what an agent takes. The
# figures are those of coordinator/batch/batch.cc.
_WORK = 5e8
_NUMBERS = 1 << 19
_MAX_NUMBERS = 1 << 24
_MAX_WAYS = 64
# pandas.read_csv takes these for missing values.
_LOST_STATES = {"None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN"}


class Batch:
    """One frame of cases, on its way through the agents in pieces."""

    def __init__(
        self,
        catalogue: Catalogue,
        cases: pd.DataFrame,
        query: Names,
        likelihoods: Mapping[Hashable, Any],
        mpe: bool,
    ) -> None:
        self._index = cases.index
        self._mpe = mpe
        self._observed = catalogue.find_each(cases.columns)
        self._findings = np.empty((len(cases), len(self._observed)), np.int32, order="F")
        for i, (_, column) in enumerate(cases.items()):
            self._findings[:, i] = _findings(self._observed[i], column)
        weighted = zip(catalogue.find_each(likelihoods), likelihoods.values(), strict=True)
        self._likelihoods = {variable: variable.weights(given) for variable, given in weighted}

        self._queried = catalogue.select(query)
        self._widths = np.array([len(variable.states) for variable in self._queried], np.intp)
        self._marginals = np.empty((len(cases), self._widths.sum()))
        self._log_evidence = np.empty(len(cases))
        self._explanations = np.empty((len(cases), len(self._queried) if mpe else 0), np.int32)
        self._mpe_log_probability = np.empty(len(cases))

    def answer(
        self,
        agents: list[owner_pb2.DescribeResponse],
        owners: Mapping[str, Channel],
        root: Channel,
        threads: int | None,
    ) -> Results:
        parts = [_Part(self, owners[agent.agent]) for agent in agents]
        # A thread that waits for several daemons leaves its core free.
        ways = min((threads or len(os.sched_getaffinity(0))) * min(len(agents), 2), _MAX_WAYS)
        size = _piece_size(agents, len(self._index) / ways)
        pieces = [slice(first, first + size) for first in range(0, len(self._index), size)]
        pool = ThreadPoolExecutor(ways)
        try:
            list(pool.map(lambda rows: self._answer_piece(parts, root, rows), pieces))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return self._results()

    def _answer_piece(self, parts: list["_Part"], root: Channel, rows: slice) -> None:
        batch = secrets.randbits(64) | 1
        for part in parts:
            part.load(batch, self._findings[rows])
        request = control_pb2.CommunicateRequest(batch=batch, explain=self._mpe)
        if missed := root.call(request, control_pb2.CommunicateResponse).unreachable:
            raise UnreachableError(f"{', '.join(missed)} took no part in the communication")
        for part in parts:
            answers = part.take(batch)
            count = len(answers.log_evidence)
            self._marginals[rows, part.states] = np.array(answers.marginals).reshape(count, -1)
            if self._mpe:
                explanation = np.array(answers.explanation).reshape(count, -1)
                self._explanations[rows, part.queried] = explanation
                self._mpe_log_probability[rows] = answers.explanation_log_probabilities
        self._log_evidence[rows] = answers.log_evidence

    def _results(self) -> Results:
        impossible = np.isinf(self._log_evidence)
        self._marginals[impossible] = np.nan
        self._explanations[impossible] = -1
        self._mpe_log_probability[impossible] = -np.inf
        if impossible.any():
            warn(
                CasesWarning(
                    f"the evidence is impossible in {impossible.sum()} of {len(impossible)} cases, "
                    f"first at index {self._index[impossible].tolist()[0]!r}; their posteriors are "
                    "NaN, and `impossible` marks them"
                )
            )
        log_evidence = pd.Series(self._log_evidence, self._index, name="log_evidence")
        if not self._mpe:
            return Results(self._queried, self._marginals, log_evidence, None, None)
        columns = (
            pd.Categorical.from_codes(codes, index_of(variable.states, None))
            for variable, codes in zip(self._queried, self._explanations.T, strict=True)
        )
        mpe = pd.DataFrame(dict(enumerate(columns)), self._index)
        mpe.columns = index_of((variable.label for variable in self._queried), "variable")
        joint = pd.Series(self._mpe_log_probability, self._index, name="mpe_log_probability")
        return Results(self._queried, self._marginals, log_evidence, mpe, joint)


class _Part:
    """The variables whose tables count at one agent: it takes their evidence, and answers them."""

    def __init__(self, batch: Batch, owner: Channel) -> None:
        def here(variables: list[Variable]) -> NDArray[np.bool_]:
            return np.array([variable.agent == owner.name for variable in variables], bool)

        def positions(variables: list[Variable]) -> list[int]:
            return [variable.position for variable in variables if variable.agent == owner.name]

        self._owner = owner
        self._observed = here(batch._observed)
        self._positions = np.array(positions(batch._observed), np.intp)
        self.queried = here(batch._queried)
        self.states = self.queried.repeat(batch._widths)
        self._constant = owner_pb2.LoadCasesRequest(queried=positions(batch._queried))
        for variable, weights in batch._likelihoods.items():
            if variable.agent == owner.name:
                self._constant.likelihoods.add(variable=variable.position, weights=weights)

    def load(self, batch: int, findings: NDArray[np.int32]) -> None:
        own = findings[:, self._observed]
        seen = own >= 0
        request = owner_pb2.LoadCasesRequest(
            batch=batch,
            ends=seen.sum(axis=1).cumsum().tolist(),
            variables=self._positions[seen.nonzero()[1]].tolist(),
            states=own[seen].tolist(),
        )
        request.MergeFrom(self._constant)
        self._owner.call(request, owner_pb2.LoadCasesResponse)

    def take(self, batch: int) -> owner_pb2.TakeAnswersResponse:
        request = owner_pb2.TakeAnswersRequest(batch=batch)
        return self._owner.call(request, owner_pb2.TakeAnswersResponse)


def _findings(variable: Variable, column: "pd.Series[Any]") -> NDArray[np.int32]:
    """Each row's state, or -1. Each distinct value is looked up once."""
    try:
        codes, values = column.array.factorize()
    except TypeError:
        raise InputError(
            f"the column {column.name!r} must hold states; give weights as `likelihoods`"
        ) from None
    states = []
    for code, value in enumerate(values):
        try:
            states.append(variable.find_state(value))
        except InputError as error:
            [row, *_] = column.index[codes == code].tolist()
            raise type(error)(f"at index {row!r}: {error}") from None
    for name in _LOST_STATES.intersection(variable.state_names):
        if variable.state_names.index(name) not in states and (codes < 0).any():
            warn(
                CasesWarning(
                    f"the missing values of {column.name!r} count as not observed, but may have "
                    f"been its state {name!r}: read the file with keep_default_na=False"
                )
            )
    return np.asarray(np.take([*states, -1], codes), np.int32)


def _piece_size(agents: list[owner_pb2.DescribeResponse], share: float) -> int:
    held = [
        1 + agent.belief_entries + sum(len(variable.states) for variable in agent.variables)
        for agent in agents
    ]
    work = 1 + sum(agent.work_per_case for agent in agents)
    lanes = max(1, *(agent.lanes for agent in agents))
    wanted = math.ceil(min(_WORK / work, _NUMBERS / sum(held), share) / lanes) * lanes
    return max(1, min(wanted, int(_MAX_NUMBERS / max(held))))
