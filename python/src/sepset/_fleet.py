"""A system's agents, as its coordinator and owner reaches them."""

from dataclasses import dataclass

from ._channel import Channel
from ._errors import UnreachableError
from ._names import Catalogue
from .v1 import control_pb2, owner_pb2


@dataclass(frozen=True)
class Fleet:
    catalogue: Catalogue
    descriptions: list[owner_pb2.DescribeResponse]
    owners: list[Channel]
    controls: list[Channel]
    sensing: bool
    threads: int | None

    def communicate(self, batch: int, mpe: bool) -> None:
        """Of a batch, or of the live evidence if that is 0. Every agent must take part."""
        request = control_pb2.CommunicateRequest(batch=batch, explain=mpe)
        # A hypertree needs one call, to any root. A sensor field is quiet once a whole round has
        # passed in which no agent's count of messages rose.
        called = self.controls if self.sensing else self.controls[:1]
        last = None
        while True:
            replies = [each.call(request, control_pb2.CommunicateResponse) for each in called]
            if missed := sorted({agent for reply in replies for agent in reply.unreachable}):
                raise UnreachableError(f"{', '.join(missed)} took no part in the communication")
            messages = sum(reply.messages for reply in replies)
            if not self.sensing or (messages == last and not any(r.pending for r in replies)):
                return
            last = messages
