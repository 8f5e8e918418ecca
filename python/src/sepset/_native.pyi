"""The C++ library, as python/native binds it. A variable is known by its place in `copies`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._names import Observation
from ._networks import Family

_Floats: TypeAlias = NDArray[np.float64]
_States: TypeAlias = NDArray[np.int32]
# The agent, its events, their states, the probabilities, whether exact, and the missing agents.
_Interpretation: TypeAlias = tuple[str, list[int], _States, _Floats, bool, list[str]]
# The variables, the marginals, log_evidence, the MPE, its log probability, and the interpretations.
Arrays: TypeAlias = tuple[list[int], _Floats, _Floats, _States, _Floats, list[_Interpretation]]
_Call: TypeAlias = Callable[[str, str, bytes, Callable[[], bool] | None], tuple[int, bytes]]

class System:
    def copies(self) -> list[tuple[str, str, str, list[str], int, bool]]:
        """Each agent's: label, name, agent, states, a number that copies share, and if an event."""

    def distinct(self) -> list[int]: ...
    def find(self, name: str) -> list[int]:
        """One variable, but every copy of an event that is named without an agent."""

    def find_state(self, variable: int, value: str) -> str | None: ...
    def select(self, names: list[str] | None) -> list[int]: ...
    def check(self, evidence: list[Observation]) -> None: ...
    def ask(
        self, names: list[str] | None, evidence: list[Observation], mpe: bool
    ) -> tuple[list[int], list[float], float, Arrays | None]: ...
    def run(
        self,
        cases: int,
        columns: Sequence[tuple[str, list[str], _States]],
        names: list[str] | None,
        evidence: list[Observation],
        mpe: bool,
    ) -> Arrays: ...
    def rank_tests(
        self, targets: list[str], candidates: list[str] | None, evidence: list[Observation]
    ) -> tuple[list[tuple[str, float]], float]: ...
    def sample(
        self, cases: int, seed: int, names: list[str] | None, evidence: list[Observation]
    ) -> list[_States]: ...
    def communicate(self, mpe: bool) -> bool:
        """Of the live evidence. Returns whether that is impossible."""

    def networks(self) -> dict[str, list[Family]]: ...
    def topology(self) -> str | None:
        """The text of a system file, unless it is one plain model."""

def factorize_by_identity(array: NDArray[np.object_]) -> tuple[_States, list[object]] | None: ...
def load(file: Path, expected_cases: float, threads: int) -> System: ...
def create(
    topology: str | None, networks: Mapping[str, list[Family]], expected_cases: float, threads: int
) -> System: ...
def attach(file: Path, control: _Call, owner: _Call, threads: int) -> System: ...
def to_bif(network: list[Family]) -> str: ...
