"""A model or a whole system that answers in this process."""

import math
import secrets
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ._answers import Answer, Freshness, Ranking, Results, frame_of_states
from ._definition import Definition, Links
from ._errors import InputError
from ._library import Library, as_frame, loading, rests_on
from ._names import Evidence, Labels, Names, Variable, index_of, texts
from ._networks import Family
from ._sensing import Interpretation

if TYPE_CHECKING:
    from . import _native


class Model:
    """A compiled model. `load` returns one. It keeps no evidence, is thread-safe, and pickles."""

    def __init__(self, library: Library, options: tuple[float, int]) -> None:
        self._library = library
        self._options = options
        self._freshness = Freshness()  # Nothing in this process is ever stale.

    @property
    def variables(self) -> dict[Hashable, list[Hashable]]:
        """Each variable's states. Variables with the same name are `agent/name`."""
        return self._library.states()

    def query(
        self, variables: Names = None, evidence: Evidence = None, *, mpe: bool = False
    ) -> Answer:
        """The posteriors of one variable, of several, or of all, given the evidence.

        A value of the evidence is a state; or a likelihood, as a list or as weights by state; or
        None or NaN for "not observed".
        """
        library = self._library
        names = _names(variables) or None
        observations = library.evidence(evidence)
        places, numbers, log_evidence, more = library.system.ask(names, observations, bool(mpe))
        marginals = {}
        end = 0
        for place in places:
            variable = library.copies[place]
            marginals[variable] = numbers[end : (end := end + len(variable.states))]
        answer = Answer(marginals, self._freshness)
        if not math.isnan(log_evidence):
            answer.log_evidence = log_evidence
        if more is not None:
            self._complete(answer, more, mpe)
        return answer

    def run(
        self,
        cases: pd.DataFrame,
        query: Names = None,
        *,
        likelihoods: Mapping[Any, Any] | None = None,
        mpe: bool = False,
    ) -> Results:
        """Answers each row as a case of its own.

        Each column is a variable, with None or NaN for "not observed". `likelihoods` hold in every
        case.
        """
        return self._library.run(cases, _names(query), likelihoods, mpe)

    def predict(
        self, cases: pd.DataFrame, targets: Names = None
    ) -> "pd.DataFrame | pd.Series[Any]":
        """Each target's most probable state in each row: a Series for one name, or else a frame.

        The default targets are the variables that have no column. A target's own column, such as
        the labels of a test set, is not used as evidence.
        """
        states = self._score(cases, targets).most_probable
        return states.iloc[:, 0] if _is_one(targets) and states.shape[1] == 1 else states

    def predict_proba(self, cases: pd.DataFrame, targets: Names = None) -> pd.DataFrame:
        """The posteriors behind `predict`: by state for one name, or else by variable and state."""
        results = self._score(cases, targets)
        labels = list(results)
        return results[labels[0]] if _is_one(targets) and len(labels) == 1 else results.marginals

    def sample(
        self,
        n: int,
        variables: Names = None,
        *,
        evidence: Evidence = None,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draws independent rows from the exact joint posterior. A seed makes them repeatable."""
        if not 0 <= n < 2**63 or n != int(n):
            raise InputError(f"cannot draw {n} cases")
        library = self._library
        names = _names(variables)
        seed = secrets.randbits(64) if seed is None else int(seed) % 2**64
        codes = library.system.sample(int(n), seed, names, library.evidence(evidence))
        return frame_of_states(library.select(names), codes, pd.RangeIndex(int(n)))

    def rank_tests(
        self, targets: Names, candidates: Names = None, *, evidence: Evidence = None
    ) -> Ranking:
        """Ranks the candidates (by default all) by expected information about the targets."""
        library = self._library
        offered = None if candidates is None else texts(candidates)
        observations = library.evidence(evidence)
        tests, target_bits = library.system.rank_tests(texts(targets), offered, observations)
        tests = [] if offered == [] else tests
        labels = index_of((library.find(name)[0].label for name, _ in tests), "variable")
        bits = pd.Series([value for _, value in tests], labels, float, "bits")
        return Ranking(bits, target_bits, self._freshness)

    def __reduce__(self) -> tuple[Any, ...]:
        # The tables themselves go along, since another machine has none of the files.
        system = self._library.system
        return _create, (system.topology(), system.networks(), self._library.labels, self._options)

    def __repr__(self) -> str:
        agents = dict.fromkeys(variable.agent for variable in self._library.copies)
        return f"<sepset.Model: {len(self.variables)} variables in {', '.join(agents)}>"

    def _complete(self, answer: Answer, arrays: "_native.Arrays", mpe: bool) -> None:
        def assigned(places: list[int], states: Any) -> list[tuple[Variable, Hashable]]:
            pairs = zip(self._library.at(places), states, strict=True)
            return [(variable, variable.states[state]) for variable, state in pairs]

        places, _, _, states, log_joint, interpretations = arrays
        if mpe:
            answer.mpe = {variable.label: state for variable, state in assigned(places, states)}
            if answer.log_evidence is not None:
                answer.mpe_log_probability = float(log_joint[0])
        agents = [agent for agent, *_ in interpretations]
        for agent, decided, states, probability, exact, missing in interpretations:
            events = {event.own_label: state for event, state in assigned(decided, states)}
            answer.interpretations[agent] = Interpretation(
                events, float(probability[0]), exact, rests_on(agents, missing), missing
            )

    def _score(self, cases: pd.DataFrame, targets: Names) -> Results:
        library = self._library
        columns = [set(library.find(name)) for name in as_frame(cases).columns]
        if targets is None:
            given = set().union(*columns)
            targets = [each.label for each in library.select(None) if each not in given]
        else:
            targets = _names(targets)
            wanted = set(library.select(targets))
            cases = cases.iloc[:, [i for i, own in enumerate(columns) if wanted.isdisjoint(own)]]
        return self.run(cases, targets)


def load(
    model: object,
    *,
    links: Links | None = None,
    owners: Mapping[Any, str] | None = None,
    sensing: Mapping[str, Any] | None = None,
    expected_cases: int | None = None,
    threads: int | None = None,
) -> Model:
    """Compiles a model, or a system of models, in this process.

    `model` is a system file, a model's file, a pgmpy or pyAgrum network, or a dict of models by
    agent. A dict takes `links`, as {("pump", "valve"): ["flow"]}, and `owners`, by variable.
    With `sensing`, which is that section of a system file, `links` is a list of pairs.

    `expected_cases` shortens the search for small trees, which is otherwise thorough. `threads`
    limits each call.
    """
    given = Definition.of(model, links, owners, sensing)
    options = float(expected_cases or 0), int(threads or 0)
    if given.file is None:
        return _create(given.system_file(), given.networks, given.labels, options)
    with loading():
        from . import _native

        return Model(Library(_native.load(given.file, *options), {}), options)


def run(
    model: object,
    cases: pd.DataFrame,
    query: Names = None,
    *,
    likelihoods: Mapping[Any, Any] | None = None,
    mpe: bool = False,
    **options: Any,
) -> Results:
    """Loads a model for these cases alone, and answers them as `Model.run` does.

    The other options are those of `start`.
    """
    options.pop("timeout", None)  # Only a daemon can fail to answer.
    options.setdefault("expected_cases", max(1, len(as_frame(cases))))
    return load(model, **options).run(cases, query, likelihoods=likelihoods, mpe=mpe)


def _create(
    topology: str | None,
    networks: Mapping[str, list[Family]],
    labels: Mapping[str, Labels],
    options: tuple[float, int],
) -> Model:
    with loading():
        from . import _native

        return Model(Library(_native.create(topology, networks, *options), labels), options)


def _names(names: Names) -> list[str] | None:
    if isinstance(names, dict):
        raise InputError(
            "variables are named in a list, not a dict; evidence goes in `evidence=`, and the "
            "weights of a frame in `likelihoods=`"
        )
    return None if names is None else texts(names)


def _is_one(names: Names) -> bool:
    return isinstance(names, str) or (names is not None and not hasattr(names, "__iter__"))
