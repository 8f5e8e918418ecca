"""Between Python's objects and the texts that the library and the agents match."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ._errors import InputError, UnknownNameError

# By a variable's name: the object that its network calls it by, and those for its states' names.
Labels = Mapping[str, tuple[Hashable, Mapping[str, Hashable]]]
Names = Hashable | Iterable[Hashable]
Evidence: TypeAlias = "Mapping[Any, Any] | pd.Series[Any] | None"
# A variable with its state, or with the states and the weights of a likelihood.
Observation = tuple[str, str] | tuple[str, list[str], list[float]]


def listed(names: Names) -> list[Hashable]:
    """One name, several or none, as a list."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(names)
    return [] if names is None else [names]


def text_of(value: object) -> str:
    """As valid Unicode, which a lone surrogate is not."""
    text = str(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def texts(names: Names) -> list[str]:
    return [text_of(names)] if type(names) is str else [text_of(name) for name in listed(names)]


def is_likelihood(value: object) -> bool:
    return isinstance(value, list | tuple | Mapping | np.ndarray | pd.Series)


def index_of(labels: Iterable[Hashable], name: Hashable) -> "pd.Index[Any]":
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def unknown(problem: str, text: str, choices: Iterable[Hashable]) -> UnknownNameError:
    nearest = difflib.get_close_matches(text, [str(choice) for choice in choices], 1)
    advice = f"; did you mean {nearest[0]!r}?" if nearest else ""
    return UnknownNameError(f"{problem} {text!r}{advice}")


class Spelling:
    """Spells values as text. Some networks have objects for states, such as True or a tuple."""

    def __init__(self, objects_of: Callable[[str], Mapping[Hashable, str]]) -> None:
        self._objects_of = objects_of

    def state(self, variable: str, value: Any) -> str:
        """Empty for a missing value."""
        if isinstance(value, str):
            return text_of(value)
        if pd.isna(value) is True:
            return ""
        return self._own_state(variable, value) or text_of(value)

    def observations(self, evidence: Evidence) -> list[Observation]:
        if evidence is None:
            return []
        if type(evidence) is not dict and not isinstance(evidence, Mapping | pd.Series):
            kind = type(evidence).__name__
            raise InputError(f"evidence is a dict or a Series by variable, not a {kind}")
        return [
            (name, value)
            if type(name) is type(value) is str and name.isascii() and value.isascii()
            else self._spell(text_of(name), value)
            for name, value in evidence.items()
        ]

    def _own_state(self, variable: str, value: Any) -> str | None:
        try:
            return self._objects_of(variable).get(value)
        except TypeError:  # It cannot be hashed, so it is no state.
            return None

    def _spell(self, variable: str, value: Any) -> Observation:
        if not is_likelihood(value) or self._own_state(variable, value):
            return variable, self.state(variable, value)
        pairs = list(value.items()) if hasattr(value, "items") else []
        try:
            weights = [float(each) for each in [weight for _, weight in pairs] or value]
        except (TypeError, ValueError):
            weights = []
        if not weights:
            raise InputError(f"the likelihood of {variable!r} must be numbers, not {value!r}")
        return variable, [self.state(variable, state) for state, _ in pairs], weights


@dataclass(eq=False)
class Variable:
    """A variable, as one agent has it."""

    name: str
    own_label: Hashable  # Its network's object for it, or else its name.
    label: Hashable  # What results call it: the same, unless that is ambiguous.
    states: list[Hashable]
    agent: str
    holders: list[str] = field(default_factory=list)

    @cached_property
    def objects(self) -> dict[Hashable, str]:
        """The text of each state that is not text itself."""
        return {state: str(state) for state in self.states if not isinstance(state, str)}

    @cached_property
    def index(self) -> "pd.Index[Any]":
        return index_of(self.states, "state")

    @classmethod
    def create(cls, name: str, states: Iterable[str], agent: str, labels: Labels) -> "Variable":
        label, objects = labels.get(name, (name, {}))
        return cls(name, label, label, [objects.get(each, each) for each in states], agent, [agent])


# An answer is looked into after its agent has gone, and where the library is not installed, so its
# keys are matched here.


def _fold(value: object) -> str:
    return unicodedata.normalize("NFKC", str(value)).casefold().strip()


class Keys:
    """The variables of an answer, by label, by name or as `agent/name`, in any letter case."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._labels = {str(variable.label): variable for variable in variables}

    def find(self, name: Hashable) -> Variable:
        if exact := self._labels.get(str(name)):
            return exact
        wanted = _fold(name)
        found = [
            each
            for each in self._variables
            if wanted in map(_fold, [each.name, *(f"{a}/{each.name}" for a in each.holders)])
        ]
        if not found:
            raise unknown("unknown variable", str(name), self._labels)
        if len(found) > 1:
            choices = " or ".join(repr(each.label) for each in found)
            raise InputError(f"{str(name)!r} is ambiguous: write {choices}")
        return found[0]


def _respelt(value: object) -> str:
    """With each number spelt one way, if it is a number or an interval."""
    number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
    text = _fold(value)
    if not re.fullmatch(rf"{number}|[(\[]{number}, *{number}[)\]]", text):
        return text
    return re.sub(number, lambda match: repr(float(match[0])), text.replace(" ", ""))


def position_of(state: Hashable, states: Sequence[Hashable]) -> int | None:
    """Where a state is among a variable's, if it is."""
    synonyms = {"true": ["yes", "1"], "false": ["no", "0"]}.get(_fold(state), [])
    tries: list[tuple[Callable[[object], str], object]]
    tries = [(str, state), (_fold, state), (_respelt, state), *((_fold, each) for each in synonyms)]
    for key, wanted in tries:
        if key(wanted) in (keys := [key(each) for each in states]):
            return keys.index(key(wanted))
    return None
