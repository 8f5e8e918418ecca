"""A system's agents, as its coordinator and owner reaches them."""

from dataclasses import dataclass

from ._channel import Channel
from ._cluster import Cluster, flags
from ._errors import ImpossibleEvidenceError, UnreachableError
from ._names import Catalogue
from .v1 import control_pb2


@dataclass(frozen=True)
class Fleet:
    cluster: Cluster
    catalogue: Catalogue
    owners: list[Channel]
    root: Channel  # Any agent's, for `Control`.
    sensing: bool
    threads: int | None
    timeout: float
    batch_cases: int  # The most that are best loaded at a time.
    lanes: int  # Of which a smaller batch is best a multiple.

    def communicate(self, batch: int, mpe: bool) -> None:
        """Of a batch, or of the live evidence if that is 0. Every agent must take part."""
        if self.sensing:
            return self.coordinate(batch, mpe)
        # A whole hypertree needs only this call, which is quicker than starting the coordinator.
        request = control_pb2.CommunicateRequest(batch=batch, explain=mpe)
        response = self.root.call(request, control_pb2.CommunicateResponse)
        if missed := response.unreachable:
            raise UnreachableError(f"{', '.join(sorted(missed))} took no part in the communication")
        if response.impossible_evidence:
            raise ImpossibleEvidenceError(
                "the evidence is impossible; a query names the observations that conflict"
            )

    def coordinate(self, batch: int, mpe: bool) -> None:
        """The same through `sepset`, which can also lead each part of a broken hypertree."""
        words = flags(batch=batch, mpe=mpe, timeout=self.timeout)
        self.cluster.command("communicate", words, UnreachableError)
