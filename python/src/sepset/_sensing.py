"""What an agent concludes in sensor interpretation."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Generic, TypeVar

from .v1 import owner_pb2

Events = TypeVar("Events")
Probability = TypeVar("Probability")


@dataclass(frozen=True)
class Interpretation(Generic[Events, Probability]):
    """One agent's most probable joint state of the events that it decides."""

    events: Events
    """Each event's state: a dict, or for a batch a frame."""
    probability: Probability
    """Its posterior probability: a number, or for a batch a Series."""
    exact: bool
    """Whether all the agents' data is used, and none is known to be held back or out of date."""
    rests_on: dict[str, datetime | None]
    """The agents whose data is used, and the time of that data."""
    missing: list[str]
    """The agents whose data is not."""

    @classmethod
    def of(
        cls, events: Events, probability: Probability, coverage: owner_pb2.Coverage
    ) -> "Interpretation[Events, Probability]":
        times: dict[str, datetime | None] = {
            each.agent: each.as_of.ToDatetime(timezone.utc) for each in coverage.sources
        }
        return cls(events, probability, coverage.exact, times, list(coverage.missing))

    def gaps(self, agent: str) -> list[str]:
        if self.exact:
            return []
        lacking = f"the data of {', '.join(self.missing)}" if self.missing else "some recent data"
        return [f"APPROXIMATE: {agent} lacks {lacking}."]
