"""What queries and batches return, and how a notebook shows it."""

import html
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import SepsetError, StaleWarning, UnknownNameError, warn
from ._names import Keys, Variable, index_of, position_of
from ._sensing import Interpretation

_MAX_SHOWN = 30  # Variables.


@dataclass(frozen=True)
class Freshness:
    """What an answer rests on."""

    stale: dict[str, datetime | None] = field(default_factory=dict)
    """The agents out of reach, and when each was last heard from. Those behind them are too."""
    communicated_at: datetime | None = None
    """The other agents' evidence is included as of this time."""
    ignored_evidence: tuple[str, ...] = ()
    """Variables whose stored evidence is left out, as it was entered for another model."""
    ignoring_evidence: tuple[str, ...] = ()
    """Those of the stale agents that can be reached, but leave out such evidence of their own."""

    @classmethod
    def of(cls, *responses: Any) -> "Freshness":
        def time(message: Any, name: str) -> datetime | None:
            stamp = getattr(message, name)
            return stamp.ToDatetime(timezone.utc) if message.HasField(name) else None

        return cls(
            {part.agent: time(part, "since") for each in responses for part in each.stale},
            min(filter(None, (time(each, "communicated_at") for each in responses)), default=None),
            tuple(name for each in responses for name in getattr(each, "ignored_evidence", ())),
            tuple(
                {part.agent for each in responses for part in each.stale if part.ignores_evidence}
            ),
        )

    def gaps(self) -> list[str]:
        """A sentence for each thing that is missing."""

        def staleness(agent: str, since: datetime | None) -> str:
            if agent in self.ignoring_evidence:
                return f"STALE: {agent} ignores stored evidence that does not fit its model."
            return f"STALE: {agent}, with any agents behind it, " + (
                f"was last heard from at {_clock(since)}; later evidence is missing."
                if since
                else "has not been heard from; its model and evidence are missing."
            )

        return [staleness(agent, since) for agent, since in self.stale.items()] + [
            f"IGNORED: the stored evidence on {name} does not fit this model."
            for name in self.ignored_evidence
        ]

    def announce(self) -> None:
        if gaps := self.gaps():
            warn(StaleWarning(" ".join(gaps)))


class Answer(Mapping[Hashable, "pd.Series[float]"]):
    """Posteriors: `answer[variable]` is a Series by state."""

    def __init__(
        self,
        marginals: Mapping[Variable, Sequence[float]],
        freshness: Freshness,
        error: SepsetError | None = None,
    ) -> None:
        self._marginals = marginals
        self.freshness = freshness
        self.log_evidence: float | None = None
        """log P(evidence). None unless the answer is `exact` and the other vendors consent."""
        self.mpe: dict[Hashable, Hashable] | None = None
        """If asked for, each variable's state in the most probable explanation."""
        self.mpe_log_probability: float | None = None
        """Of the whole explanation, joint with the evidence. None whenever `log_evidence` is."""
        self.interpretations: dict[str, Interpretation[dict[Hashable, Hashable], float]] = {}
        """In sensor interpretation, that of each agent that answered."""
        self.error = error
        """In a watch, why there is no answer for now. Reading the posteriors raises it."""

    @property
    def stale(self) -> bool:
        """Whether some evidence is missing. `freshness` says which."""
        return bool(self.freshness.gaps())

    @property
    def exact(self) -> bool:
        """Whether it rests on all the data, as last communicated."""
        complete = all(each.exact for each in self.interpretations.values())
        return self.error is None and not self.stale and complete

    def __getitem__(self, name: Hashable) -> "pd.Series[float]":
        marginals = self._checked()
        variable = self._keys.find(name)
        # A view, so that naming one answer's index does not rename another's.
        states = variable.index.view()
        return pd.Series(np.array(marginals[variable]), states, name=variable.label, copy=False)

    def __iter__(self) -> Iterator[Hashable]:
        return (variable.label for variable in self._checked())

    def __len__(self) -> int:
        return len(self._marginals)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and self.to_dict() == other.to_dict()

    def to_dict(self) -> dict[Hashable, dict[Hashable, float]]:
        return {v.label: dict(zip(v.states, p, strict=True)) for v, p in self._checked().items()}

    def to_frame(self) -> pd.DataFrame:
        """A row for each variable and state."""
        values = [p for marginal in self._checked().values() for p in marginal]
        return pd.DataFrame({"probability": values}, _state_index(list(self._marginals)))

    def rank(self, state: Hashable) -> "pd.Series[float]":
        """The variables that have this state, by its probability: the likeliest faults first."""
        found = {}
        for variable, marginal in self._checked().items():
            if (position := position_of(state, variable.states)) is not None:
                found[variable.label] = marginal[position]
        if not found:
            raise UnknownNameError(f"no variable in this answer has the state {state!r}")
        ranked = pd.Series(list(found.values()), index_of(found, "variable"), name=state)
        return ranked.sort_values(ascending=False, kind="stable")

    def __repr__(self) -> str:
        lines = [
            f"{variable.label}: "
            + ", ".join(f"{s} {p:.4g}" for s, p in zip(variable.states, marginal, strict=True))
            for variable, marginal in islice(self._marginals.items(), _MAX_SHOWN)
        ]
        return "\n".join([*self._gaps(), *lines, *self._remarks()])

    def _repr_html_(self) -> str:
        rows = []
        for variable, marginal in islice(self._marginals.items(), _MAX_SHOWN):
            heading = f'<th rowspan="{len(marginal)}">{_text(variable.label)}</th>'
            for state, p in zip(variable.states, marginal, strict=True):
                bar = f'<div style="background:#4c78a8;height:.8em;width:{10 * p:.3f}em"></div>'
                rows.append(
                    f"<tr>{heading}<td>{_text(state)}</td><td>{p:.4g}</td>"
                    f'<td style="width:10em">{bar}</td></tr>'
                )
                heading = ""
        return _page(self._gaps(), f"<table>{''.join(rows)}</table>", self._remarks())

    @cached_property
    def _keys(self) -> Keys:
        return Keys(list(self._marginals))

    def _checked(self) -> Mapping[Variable, Sequence[float]]:
        if self.error is not None:
            raise self.error
        return self._marginals

    def _gaps(self) -> list[str]:
        return [*self.freshness.gaps(), *_approximations(self.interpretations)]

    def _remarks(self) -> Iterator[str]:
        if self.error is not None:
            yield f"No answer: {self.error}"
        if len(self) > _MAX_SHOWN:
            yield f"... and {len(self) - _MAX_SHOWN} more variables; to_frame() has them all."
        if self.log_evidence is not None:
            # Without evidence, rounding would show as a number such as -1.1e-16.
            yield f"log P(evidence) = {round(self.log_evidence, 12) + 0.0:.6g}"
        if self.mpe is not None:
            yield f"MPE: {_assignments(self.mpe)}"
        if self.mpe_log_probability is not None:
            yield f"log P(MPE, evidence) = {self.mpe_log_probability:.6g}"
        for agent, each in self.interpretations.items():
            yield f"Most probable at {agent} ({each.probability:.4g}): {_assignments(each.events)}"
        if time := self.freshness.communicated_at:
            yield f"The other agents' evidence is included as of {_clock(time)}."


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The variables that could be observed next."""

    bits: "pd.Series[float]"
    """What each is expected to tell about the targets, the most informative first."""
    target_bits: float
    """The targets' entropy, which is the most that any test can tell."""
    freshness: Freshness

    def __repr__(self) -> str:
        return "\n".join([*self.freshness.gaps(), repr(self.bits), self._remark()])

    def _repr_html_(self) -> str:
        table = self.bits.to_frame().to_html(max_rows=_MAX_SHOWN)
        return _page(self.freshness.gaps(), table, [self._remark()])

    def _remark(self) -> str:
        return f"The targets hold {self.target_bits:.4g} bits."


class Results:
    """The answers to a batch, on the cases' index: `results[variable]` is a frame by state."""

    def __init__(
        self,
        variables: list[Variable],
        marginals: NDArray[np.float64],
        log_evidence: "pd.Series[float]",
    ) -> None:
        self._variables = variables
        self._keys = Keys(variables)
        self._values = marginals
        starts = accumulate((len(variable.states) for variable in variables), initial=0)
        self._starts = dict(zip(variables, starts, strict=False))
        self.log_evidence = log_evidence
        """log P(evidence) of each case; minus infinity if it is impossible, NaN if approximate."""
        self.mpe: pd.DataFrame | None = None
        """If asked for, a categorical column for each variable."""
        self.mpe_log_probability: pd.Series[float] | None = None
        """Of each whole explanation, joint with the evidence."""
        self.interpretations: dict[str, Interpretation[pd.DataFrame, pd.Series[float]]] = {}
        """In sensor interpretation, each agent's."""

    @cached_property
    def marginals(self) -> pd.DataFrame:
        """A column for each variable and state. An impossible case has NaN."""
        columns = _state_index(self._variables)
        return pd.DataFrame(self._values, self.log_evidence.index, columns, copy=False)

    @property
    def impossible(self) -> "pd.Series[bool]":
        return (self.log_evidence == -np.inf).rename("impossible")

    @property
    def most_probable(self) -> pd.DataFrame:
        """Each variable's most probable state on its own, as categoricals."""
        impossible = self.impossible.to_numpy()
        codes = (
            np.where(impossible, -1, self._values[:, start : start + len(each.states)].argmax(1))
            for each, start in self._starts.items()
        )
        return frame_of_states(self._variables, codes, self.log_evidence.index)

    def __getitem__(self, name: Hashable) -> pd.DataFrame:
        variable = self._keys.find(name)
        start = self._starts[variable]
        values = self._values[:, start : start + len(variable.states)]
        states = index_of(variable.states, variable.label)
        return pd.DataFrame(values, self.log_evidence.index, states, copy=True)

    def __iter__(self) -> Iterator[Hashable]:
        return (variable.label for variable in self._variables)

    def __repr__(self) -> str:
        return "\n".join([*self._gaps(), repr(self.marginals)])

    def _repr_html_(self) -> str:
        table = self.marginals.to_html(max_rows=10, max_cols=20, show_dimensions=True)
        return _page(self._gaps(), table, [])

    def _gaps(self) -> list[str]:
        count = self.impossible.sum()
        lines = [f"The evidence is impossible in {count} of the cases."] if count else []
        return lines + _approximations(self.interpretations)


class Drawing(str):
    """SVG text, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def frame_of_states(
    variables: Sequence[Variable], codes: Iterable[NDArray[Any]], index: "pd.Index[Any]"
) -> pd.DataFrame:
    """A categorical column for each variable, from its states' positions. -1 is missing."""
    columns = (
        pd.Categorical.from_codes(column, index_of(variable.states, None))
        for variable, column in zip(variables, codes, strict=True)
    )
    frame = pd.DataFrame(dict(enumerate(columns)), index)
    return frame.set_axis(index_of((each.label for each in variables), "variable"), axis=1)


def _approximations(interpretations: Mapping[str, Interpretation[Any, Any]]) -> list[str]:
    return [line for agent, each in interpretations.items() for line in each.gaps(agent)]


def _assignments(states: Mapping[Hashable, Hashable]) -> str:
    shown = [f"{name}={state}" for name, state in islice(states.items(), _MAX_SHOWN)]
    return ", ".join(shown + ["..."] * (len(states) > _MAX_SHOWN))


def _state_index(variables: list[Variable]) -> pd.MultiIndex:
    # Sorted codes keep pandas' look-ups quiet; the labels themselves may have no order.
    states: dict[Hashable, int] = {}
    codes = [states.setdefault(state, len(states)) for each in variables for state in each.states]
    levels: Any = [index_of((each.label for each in variables), None), index_of(states, None)]
    return pd.MultiIndex(
        levels,
        [[i for i, each in enumerate(variables) for _ in each.states], codes],
        names=["variable", "state"],
    )


def _clock(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _text(value: object) -> str:
    return html.escape(str(value))


def _page(alerts: Iterable[str], table: str, remarks: Iterable[str]) -> str:
    above = "".join(f"<p><strong>{_text(line)}</strong></p>" for line in alerts)
    below = "".join(f"<p>{_text(line)}</p>" for line in remarks)
    # Jupyter would typeset whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{above}{table}{below}</div>'
