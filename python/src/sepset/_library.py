"""The C++ library's system, with Python's objects for its variables and pandas' for its arrays."""

import contextlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._answers import Results, frame_of_states
from ._errors import CasesWarning, InputError, SepsetError, warn
from ._names import (
    Evidence,
    Labels,
    Names,
    Observation,
    Spelling,
    Variable,
    index_of,
    is_likelihood,
    text_of,
    texts,
)
from ._sensing import Interpretation

if TYPE_CHECKING:
    from . import _native

# pandas.read_csv takes these for missing values.
_LOST_STATES = {"None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN"}


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Around the import of the library and the loading of a model, which may each fail."""
    try:
        yield
    except ImportError as error:
        raise SepsetError(
            "this installation of sepset can only connect to running agents. For `load`, `run` and "
            "`start`, install the wheel that scripts/wheel makes, or install again where "
            f"`scripts/setup build` has been run ({error})"
        ) from None
    except SepsetError as error:
        if type(error) is InputError or isinstance(error, ConnectionError):
            raise
        raise InputError(str(error)) from None


class Library:
    """A compiled system, whose agents are in this process or are daemons."""

    def __init__(self, system: "_native.System", labels: Mapping[str, Labels]) -> None:
        self.system = system
        self.labels = labels
        self.copies: list[Variable] = []
        copies = self.copies  # A reference to `self` would be a cycle, which keeps the model alive.
        self.spelling = Spelling(lambda name: copies[system.find(name)[0]].objects)
        holders: dict[int, list[str]] = defaultdict(list)
        for label, name, agent, states, number, event in system.copies():
            variable = Variable.create(name, states, agent, labels.get(agent, {}))
            if label != name:
                variable.label = label
            if not event:  # Agents may disagree about an event, so each copy stands by itself.
                variable.holders = holders[number]
                variable.holders.append(agent)
            self.copies.append(variable)

    def states(self) -> dict[Hashable, list[Hashable]]:
        return {each.label: list(each.states) for each in self.at(self.system.distinct())}

    def at(self, places: list[int]) -> list[Variable]:
        return [self.copies[place] for place in places]

    def find(self, name: Hashable) -> list[Variable]:
        return self.at(self.system.find(text_of(name)))

    def select(self, names: Names) -> list[Variable]:
        return self.at(self.system.select(None if names is None else texts(names)))

    def by_variable(self, observations: list[Observation]) -> dict[Variable, Observation]:
        """An event's state goes to every copy of it. No variable may be named twice."""
        found: dict[Variable, Observation] = {}
        for observation in observations:
            name = observation[0]
            copies = self.find(name)
            if len(copies) > 1 and len(observation) > 2:
                raise InputError(f"a likelihood counts once: write {name!r} as {copies[0].label!r}")
            for variable in copies:
                if found.setdefault(variable, observation) is not observation:
                    raise InputError(f"{found[variable][0]!r} and {name!r} are the same variable")
        return found

    def evidence(self, evidence: Evidence) -> list[Observation]:
        observations = self.spelling.observations(evidence)
        # A state may be given any number of times, but each likelihood would count.
        if observations and max(map(len, observations)) > 2:
            self.by_variable(observations)
        return observations

    def run(
        self, cases: pd.DataFrame, query: Names, likelihoods: Mapping[Any, Any] | None, mpe: bool
    ) -> Results:
        columns = [self._encode(text_of(name), column) for name, column in as_frame(cases).items()]
        names = None if query is None else texts(query)
        evidence = self.evidence(likelihoods)
        if states := [each[0] for each in evidence if len(each) == 2]:
            raise InputError(f"the likelihood of {states[0]!r} must be a weight for each state")
        results = self.results(
            self.system.run(len(cases), columns, names, evidence, bool(mpe)), cases.index, mpe
        )
        if (impossible := results.impossible.to_numpy()).any():
            warn(
                CasesWarning(
                    f"the evidence is impossible in {impossible.sum()} of {len(impossible)} cases, "
                    f"first at index {cases.index[impossible].tolist()[0]!r}; their posteriors are "
                    "NaN, and `impossible` marks them"
                )
            )
        return results

    def results(self, arrays: "_native.Arrays", index: "pd.Index[Any]", mpe: bool) -> Results:
        def frame(variables: list[Variable], states: NDArray[np.int32]) -> pd.DataFrame:
            return frame_of_states(variables, states.reshape(len(index), len(variables)).T, index)

        places, marginals, log_evidence, states, log_joint, interpretations = arrays
        variables = self.at(places)
        shape = len(index), sum(len(variable.states) for variable in variables)
        logarithms = pd.Series(log_evidence, index, name="log_evidence")
        results = Results(variables, marginals.reshape(shape), logarithms)
        if mpe:
            results.mpe = frame(variables, states)
            results.mpe_log_probability = pd.Series(log_joint, index, name="mpe_log_probability")
        agents = [agent for agent, *_ in interpretations]
        for agent, decided, states, probabilities, exact, missing in interpretations:
            events = frame(self.at(decided), states)
            events.columns = index_of((event.own_label for event in self.at(decided)), "event")
            probability = pd.Series(probabilities, index, name="probability")
            found = Interpretation(events, probability, exact, rests_on(agents, missing), missing)
            results.interpretations[agent] = found
        return results

    def _encode(
        self, name: str, column: "pd.Series[Any]"
    ) -> tuple[str, list[str], NDArray[np.int32]]:
        """A column's states, and each row's position among them."""
        place, *_ = self.system.find(name)
        try:
            codes, values = _factorize(column)
            weighted = any(is_likelihood(each) and not isinstance(each, tuple) for each in values)
        except TypeError:
            weighted = True
        if weighted:
            raise InputError(
                f"the column {column.name!r} must hold states; give weights as `likelihoods`"
            )
        states = []
        for code, value in enumerate(values):
            text = self.spelling.state(name, value)
            try:
                states.append(self.system.find_state(place, text) or "")
            except InputError as error:
                [row, *_] = column.index[codes == code].tolist()
                raise type(error)(f"at index {row!r}: {error}") from None
        for lost in _LOST_STATES.intersection(self.copies[place].states).difference(states):
            if column.hasnans:
                warn(
                    CasesWarning(
                        f"the missing values of {column.name!r} count as not observed, but may "
                        f"have been its state {lost!r}: read the file with keep_default_na=False"
                    )
                )
        return name, states, codes


def _factorize(column: "pd.Series[Any]") -> tuple[NDArray[np.int32], Iterable[Any]]:
    from . import _native

    # Text that pyarrow does not store is Python's objects too.
    holds_objects = column.dtype == object or getattr(column.dtype, "storage", None) == "python"
    if holds_objects and (found := _native.factorize_by_identity(np.asarray(column.array))):
        return found
    codes, values = column.array.factorize()
    return np.asarray(codes, np.int32), values


def rests_on(agents: list[str], missing: list[str]) -> dict[str, Any]:
    """The agents whose data is used. Evidence that is only supposed has no time."""
    return dict.fromkeys(sorted(set(agents).difference(missing)))


def as_frame(cases: object) -> pd.DataFrame:
    if not isinstance(cases, pd.DataFrame):
        raise InputError(f"cases are a pandas DataFrame, not a {type(cases).__name__}")
    return cases
