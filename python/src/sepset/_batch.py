"""Deals a frame of cases out to the agents, and gathers their answers."""

import math
import os
import secrets
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._answers import Results
from ._channel import Channel
from ._errors import CasesWarning, InputError, warn
from ._fleet import Fleet
from ._names import Names, Variable, index_of
from ._sensing import Interpretation
from .v1 import owner_pb2

_MAX_WAYS = 64
# pandas.read_csv takes these for missing values.
_LOST_STATES = {"None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN"}


class Batch:
    """One frame of cases, on its way through the agents in pieces."""

    def __init__(
        self,
        fleet: Fleet,
        cases: pd.DataFrame,
        query: Names,
        likelihoods: Mapping[Hashable, Any],
        mpe: bool,
    ) -> None:
        self.fleet = fleet
        self.index = cases.index
        self.mpe = mpe
        columns = [column for _, column in cases.items()]
        places = fleet.catalogue.assign((name, i) for i, name in enumerate(cases.columns))
        self.observed = list(places)
        self.findings = np.empty((len(cases), len(places)), np.int32, order="F")
        for i, (variable, place) in enumerate(places.items()):
            self.findings[:, i] = _findings(variable, columns[place])
        weighted = fleet.catalogue.assign(likelihoods.items())
        self.likelihoods = {variable: variable.weights(each) for variable, each in weighted.items()}

        self.queried = fleet.catalogue.select(query)
        self.widths = np.array([len(variable.states) for variable in self.queried], np.intp)
        self.marginals = np.empty((len(cases), self.widths.sum()))
        self.explanations = np.empty((len(cases), len(self.queried) if mpe else 0), np.int32)
        self._parts = [_Part(self, owner) for owner in fleet.owners]

    def answer(self) -> Results:
        # A thread that waits for several daemons leaves its core free.
        cores = self.fleet.threads or len(os.sched_getaffinity(0))
        ways = min(cores * min(len(self._parts), 2), _MAX_WAYS)
        blocks = max(1, math.ceil(len(self.index) / ways / self.fleet.lanes))
        size = min(self.fleet.batch_cases, blocks * self.fleet.lanes)
        pieces = [slice(first, first + size) for first in range(0, len(self.index), size)]
        pool = ThreadPoolExecutor(ways)
        try:
            list(pool.map(self._answer_piece, pieces))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return self._results()

    def _answer_piece(self, rows: slice) -> None:
        number = secrets.randbits(64) | 1
        for part in self._parts:
            part.load(self, number, rows)
        self.fleet.communicate(number, self.mpe)
        for part in self._parts:
            part.take(self, number, rows)

    def _results(self) -> Results:
        # In sensor interpretation, not every agent need see that a case is impossible.
        impossible = np.isinf(np.min([part.log_evidence for part in self._parts], axis=0))
        exact = not self.fleet.sensing or all(part.exact for part in self._parts)
        if impossible.any():
            warn(
                CasesWarning(
                    f"the evidence is impossible in {impossible.sum()} of {len(impossible)} cases, "
                    f"first at index {self.index[impossible].tolist()[0]!r}; their posteriors are "
                    "NaN, and `impossible` marks them"
                )
            )

        def logarithms(values: NDArray[np.float64], name: str) -> "pd.Series[float]":
            known = np.where(impossible, -np.inf, values if exact else np.nan)
            return pd.Series(known, self.index, name=name)

        def states(variables: list[Variable], codes: NDArray[np.int32]) -> pd.DataFrame:
            codes[impossible] = -1
            columns = (
                pd.Categorical.from_codes(column, index_of(variable.states, None))
                for variable, column in zip(variables, codes.T, strict=True)
            )
            frame = pd.DataFrame(dict(enumerate(columns)), self.index)
            return frame.set_axis(index_of((each.label for each in variables), "variable"), axis=1)

        first = self._parts[0]
        self.marginals[impossible] = np.nan
        log_evidence = logarithms(first.log_evidence, "log_evidence")
        results = Results(self.queried, self.marginals, log_evidence)
        if self.mpe:
            results.mpe = states(self.queried, self.explanations)
            results.mpe_log_probability = logarithms(first.log_joint, "mpe_log_probability")
        names = np.array(sorted(owner.name for owner in self.fleet.owners), object)
        for part in self._parts if self.fleet.sensing else []:
            events = states(part.decided, part.interpretations)
            events.columns = index_of((event.own_label for event in part.decided), "event")
            probability = pd.Series(part.probability, self.index, name="probability")
            results.interpretations[part.owner.name] = Interpretation(
                events,
                probability.mask(impossible),
                part.exact,
                rests_on=dict.fromkeys(names[part.rests_on]),
                missing=np.delete(names, part.rests_on).tolist(),
            )
        return results


class _Part:
    """The variables whose tables count at one agent: it takes their evidence, and answers them."""

    def __init__(self, batch: Batch, owner: Channel) -> None:
        def here(variables: list[Variable]) -> NDArray[np.bool_]:
            return np.array([variable.agent == owner.name for variable in variables], bool)

        def own(variables: Iterable[Variable]) -> list[Variable]:
            return [variable for variable in variables if variable.agent == owner.name]

        self.owner = owner
        self._observed = here(batch.observed)
        self._positions = np.array([each.position for each in own(batch.observed)], np.intp)
        self._queried = here(batch.queried)
        self._states = self._queried.repeat(batch.widths)
        self._constant = owner_pb2.LoadCasesRequest(
            queried=[each.position for each in own(batch.queried)], explain=batch.mpe
        )
        for each in own(batch.likelihoods):
            self._constant.likelihoods.add(variable=each.position, weights=batch.likelihoods[each])

        cases = len(batch.index)
        self.log_evidence, self.log_joint, self.probability = np.zeros((3, cases))
        held = own(batch.fleet.catalogue.variables)
        self.decided = [each for each in held if each.event and not each.undecided]
        self.interpretations = np.empty((cases, len(self.decided)), np.int32)
        self.exact = True
        self.rests_on: list[int] = []

    def load(self, batch: Batch, number: int, rows: slice) -> None:
        findings = batch.findings[rows, self._observed]
        seen = findings >= 0
        request = owner_pb2.LoadCasesRequest(
            batch=number,
            ends=seen.sum(axis=1).cumsum().tolist(),
            variables=self._positions[seen.nonzero()[1]].tolist(),
            states=findings[seen].tolist(),
        )
        request.MergeFrom(self._constant)
        self.owner.call(request, owner_pb2.LoadCasesResponse)

    def take(self, batch: Batch, number: int, rows: slice) -> None:
        request = owner_pb2.TakeAnswersRequest(batch=number)
        answers = self.owner.call(request, owner_pb2.TakeAnswersResponse)

        def by_case(values: Sequence[float]) -> NDArray[Any]:
            return np.array(values).reshape(len(answers.log_evidence), -1)

        self.log_evidence[rows] = answers.log_evidence
        batch.marginals[rows, self._states] = by_case(answers.marginals)
        if batch.mpe:
            batch.explanations[rows, self._queried] = by_case(answers.explanation)
            self.log_joint[rows] = answers.explanation_log_probabilities
        if batch.fleet.sensing:
            self.interpretations[rows] = by_case(answers.interpretations)
            self.probability[rows] = answers.interpretation_probabilities
            self.exact &= answers.exact
            self.rests_on = list(answers.rests_on)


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
