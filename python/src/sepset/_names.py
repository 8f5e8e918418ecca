"""Finds the variables and states that Python values stand for."""

import difflib
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ._errors import InputError, UnknownNameError
from .v1 import owner_pb2

# By a variable's name: the object that its network calls it by, and those for its states' names.
Labels = Mapping[str, tuple[Hashable, Mapping[str, Hashable]]]
Names = Hashable | Iterable[Hashable]

_NOT_OBSERVED = {"", "na", "n/a", "#n/a", "nan", "?", "*"}
_TRUTHS = {True: ("true", "yes", "1"), False: ("false", "no", "0")}


def listed(names: Names) -> list[Hashable]:
    """One name, several or none, as a list."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(names)
    return [] if names is None else [names]


def is_likelihood(value: object) -> bool:
    return isinstance(value, list | tuple | Mapping | np.ndarray | pd.Series)


def index_of(labels: Iterable[Hashable], name: Hashable) -> "pd.Index[Any]":
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def unknown(problem: str, text: str, choices: Iterable[Hashable]) -> UnknownNameError:
    names = [str(choice) for choice in choices]
    if nearest := difflib.get_close_matches(text, names, 1):
        return UnknownNameError(f"{problem} {text!r}; did you mean {nearest[0]!r}?")
    if len(names) > 12:
        return UnknownNameError(f"{problem} {text!r}")
    return UnknownNameError(f"{problem} {text!r}; choose from {', '.join(map(repr, names))}")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")  # A new one, which equals nothing even within a list.


def _interval(text: str) -> tuple[str, list[float], str]:
    return text[:1], [_number(end) for end in text[1:-1].split(",")], text[-1:]


@dataclass(eq=False)
class Variable:
    """A variable, as the agent whose table counts has it."""

    name: str
    state_names: list[str]
    own_label: Hashable  # Its network's object for it, or else its name.
    label: Hashable  # What results call it: the same, unless that is ambiguous.
    states: list[Hashable]
    agent: str
    position: int = 0  # In that agent's description.
    holders: list[str] = field(default_factory=list)
    event: bool = False  # In sensor interpretation, where each agent's copy is a variable.
    undecided: bool = False  # An event that this agent reports only when asked.

    @classmethod
    def create(cls, name: str, states: Iterable[str], agent: str, labels: Labels) -> "Variable":
        label, objects = labels.get(name, (name, {}))
        names = list(states)
        own = [objects.get(state, state) for state in names]
        return cls(name, names, label, label, own, agent, holders=[agent])

    def find_state(self, value: Any) -> int:
        """The position of the state, or -1 for "not observed". docs/python.md gives the rules."""
        if not isinstance(value, str) and pd.isna(value) is True:
            return -1
        if (state := self.match_state(value)) is not None:
            return state
        if _fold(str(value)) in _NOT_OBSERVED:
            return -1
        raise unknown(f"{self.label!r} has no state", str(value), self.state_names)

    def match_state(self, value: Any) -> int | None:
        text = str(value)
        if text in self.state_names:
            return self.state_names.index(text)
        found = self._near(value, text)
        if len(found) > 1:
            choices = " or ".join(repr(self.state_names[state]) for state in found)
            raise InputError(f"the state {text!r} of {self.label!r} is ambiguous: write {choices}")
        return found[0] if found else None

    def _near(self, value: Any, text: str) -> list[int]:
        folded = [_fold(name) for name in self.state_names]
        truth = isinstance(value, bool | np.bool_)
        for spelling in _TRUTHS[bool(value)] if truth else [_fold(text)]:
            if found := [i for i, name in enumerate(folded) if name == spelling]:
                return found
        if isinstance(value, pd.Interval):  # pandas respells its ends, as it does any number.
            return [i for i, name in enumerate(folded) if _interval(name) == _interval(text)]
        number = _number(text)
        return [
            i
            for i, state in enumerate(self.states)
            if number == (state if isinstance(state, bool | np.bool_) else _number(str(state)))
        ]

    def weights(self, likelihood: Any) -> list[float]:
        """A likelihood, given by state or in the states' order, in the states' order."""
        subject = f"the likelihood of {self.label!r}"
        if hasattr(likelihood, "items"):
            given = {self.find_state(state): weight for state, weight in likelihood.items()}
            if len(given) != len(likelihood) or sorted(given) != list(range(len(self.states))):
                raise InputError(f"{subject} must name each of {self.states} once")
            likelihood = [given[state] for state in sorted(given)]
        try:
            weights = np.array(likelihood, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{subject} must be numbers, not {likelihood!r}") from None
        if weights.shape != (len(self.states),):
            raise InputError(f"{subject} needs one weight for each of {self.states}")
        # The agent checks too, but by then another may have taken its part of the evidence.
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
            raise InputError(f"{subject} needs finite weights, none negative and not all zero")
        return list(weights.tolist())


class Catalogue:
    """Variables, found as the command line finds them."""

    def __init__(self, variables: list[Variable]) -> None:
        self.variables = variables

    @classmethod
    def of(
        cls,
        agents: Sequence[owner_pb2.DescribeResponse],
        labels: Mapping[str, Labels],
        sensing: bool = False,
    ) -> "Catalogue":
        """Each shared variable once. Any others with the same name become `agent/name`."""
        variables: dict[tuple[str, str], Variable] = {}
        for agent in agents:
            own = labels.get(agent.agent, {})
            for position, copy in enumerate(agent.variables):
                variable = Variable.create(copy.name, copy.states, agent.agent, own)
                variable.position = position
                variable.event, variable.undecided = sensing and copy.shared, copy.undecided
                key = ("" if copy.shared and not sensing else agent.agent, copy.name)
                earlier = variables.setdefault(key, variable)
                if earlier is not variable:
                    earlier.holders.append(agent.agent)
                    variable.holders = earlier.holders
                    if copy.table_counts:
                        variables[key] = variable
        catalogue = cls(list(variables.values()))
        for variable in catalogue.variables:
            if len(catalogue._by_name[variable.name]) > 1:
                variable.label = f"{variable.agent}/{variable.name}"
        return catalogue

    def find(self, name: Hashable) -> Variable:
        [variable] = self._find(name, every_copy=False)
        return variable

    def assign(self, items: Iterable[tuple[Hashable, Any]]) -> dict[Variable, Any]:
        """Evidence by variable. Unlike a likelihood, an event's state goes to every copy."""
        values: dict[Variable, Any] = {}
        names: dict[Variable, Hashable] = {}
        for name, value in items:
            for variable in self._find(name, every_copy=not is_likelihood(value)):
                if variable in names:
                    raise InputError(f"{names[variable]!r} and {name!r} are the same variable")
                names[variable], values[variable] = name, value
        return values

    def select(self, names: Names, *, undecided: bool = False) -> list[Variable]:
        """None selects all. An event is left to the agents that decide it, if any do."""

        def reported(variables: list[Variable]) -> list[Variable]:
            return [each for each in variables if undecided or not each.undecided] or variables

        if names is None:
            return reported(self.variables)
        found = (reported(self._find(name, every_copy=True)) for name in listed(names))
        return list(dict.fromkeys(variable for copies in found for variable in copies))

    def _find(self, name: Hashable, *, every_copy: bool) -> list[Variable]:
        text = str(name)
        found = self._by_name.get(text) or self._by_holder.get(text) or self._near.get(_fold(text))
        if not found:
            raise unknown("unknown variable", text, (each.label for each in self.variables))
        if len(found) == 1 or (
            every_copy and all(each.event and each.name == found[0].name for each in found)
        ):
            return found
        choices = " or ".join(repr(f"{each.agent}/{each.name}") for each in found)
        raise InputError(f"{text!r} is ambiguous: write {choices}")

    def states(self) -> dict[Hashable, list[Hashable]]:
        return {variable.label: list(variable.states) for variable in self.variables}

    @cached_property
    def _by_name(self) -> dict[str, list[Variable]]:
        return grouped((variable.name, variable) for variable in self.variables)

    @cached_property
    def _by_holder(self) -> dict[str, list[Variable]]:
        return grouped((f"{agent}/{v.name}", v) for v in self.variables for agent in v.holders)

    @cached_property
    def _near(self) -> dict[str, list[Variable]]:
        spellings = [*self._by_name.items(), *self._by_holder.items()]
        return grouped((_fold(text), variable) for text, each in spellings for variable in each)


def grouped(pairs: Iterable[tuple[str, Variable]]) -> dict[str, list[Variable]]:
    groups: dict[str, list[Variable]] = {}
    for key, variable in pairs:
        groups.setdefault(key, []).append(variable)
    return groups
