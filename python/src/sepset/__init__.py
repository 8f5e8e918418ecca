"""The client for Sepset: private, distributed inference in Bayesian networks.

`start` runs a system on this machine, `run` answers one frame of cases, and `connect` reaches an
agent that is already running. The agents do all the inference.
"""

from importlib.metadata import version

from ._agent import Agent, Health, connect
from ._answers import Answer, Drawing, Freshness, Ranking, Results
from ._errors import (
    CasesWarning,
    ImpossibleEvidenceError,
    InputError,
    SepsetError,
    StaleWarning,
    UnknownNameError,
    UnreachableError,
)
from ._sensing import Interpretation
from ._system import System, communicate, run, start

__version__ = version("sepset")
__all__ = [
    "Agent",
    "Answer",
    "CasesWarning",
    "Drawing",
    "Freshness",
    "Health",
    "ImpossibleEvidenceError",
    "InputError",
    "Interpretation",
    "Ranking",
    "Results",
    "SepsetError",
    "StaleWarning",
    "System",
    "UnknownNameError",
    "UnreachableError",
    "communicate",
    "connect",
    "run",
    "start",
]
