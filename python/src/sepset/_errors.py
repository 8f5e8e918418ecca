"""What can go wrong, and what a caller should know although nothing did."""

import sys
import warnings
from types import FrameType

# How the programs begin the message of an ImpossibleEvidenceError.
IMPOSSIBLE = "the evidence is impossible"


class SepsetError(Exception):
    """The base of every error that this package raises."""


class InputError(SepsetError, ValueError):
    """A model, a system, some evidence or an argument cannot be used."""


class UnknownNameError(InputError, KeyError):
    """There is no such agent, variable or state."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes.


class ImpossibleEvidenceError(SepsetError):
    """The evidence has probability zero."""


class UnreachableError(SepsetError, ConnectionError):
    """An agent is down, refuses the connection, or does not answer in time."""


class StaleWarning(UserWarning):
    """An answer does not rest on all the evidence."""


class CasesWarning(UserWarning):
    """Some cases of a batch are impossible, or may not be what was meant."""


# By the status code, which gRPC and the library number alike.
_ERRORS: dict[int, type[SepsetError]] = {
    3: InputError,  # INVALID_ARGUMENT
    4: UnreachableError,  # DEADLINE_EXCEEDED
    5: UnknownNameError,  # NOT_FOUND
    14: UnreachableError,  # UNAVAILABLE
}


def refusal(message: str, code: int | None = None) -> SepsetError:
    """The exception for a failure that an agent or the library reports."""
    if code in _ERRORS:
        return _ERRORS[code](message)
    return (ImpossibleEvidenceError if message.startswith(IMPOSSIBLE) else SepsetError)(message)


def warn(warning: Warning) -> None:
    """Warns at the caller's line, however deep in the package this is."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
