"""Sepset: private, distributed inference in Bayesian networks.

`load` compiles a model in this process, `start` runs a system as daemons on this machine, and
`connect` reaches an agent that is already running.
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
from ._model import Model, load, run
from ._sensing import Interpretation
from ._system import System, communicate, start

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
    "Model",
    "Ranking",
    "Results",
    "SepsetError",
    "StaleWarning",
    "System",
    "UnknownNameError",
    "UnreachableError",
    "communicate",
    "connect",
    "load",
    "run",
    "start",
]
