"""Relays Unix sockets with a fixed delay each way, and counts the bytes."""

import asyncio
import time
from collections import deque
from pathlib import Path
from typing import cast


class SlowLinks:
    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.sent: list[tuple[float, int]] = []  # When, and how many bytes.
        self.servers: list[asyncio.Server] = []
        self.connecting: set[asyncio.Task[object]] = set()

    async def relay(self, path: Path, target: Path) -> None:
        loop = asyncio.get_running_loop()

        def accept() -> End:
            near, far = End(self), End(self)
            near.other, far.other = far, near
            task = loop.create_task(loop.create_unix_connection(lambda: far, str(target)))
            self.connecting.add(task)
            return near

        self.servers.append(await loop.create_unix_server(accept, path))

    async def fall_silent(self) -> None:
        while self.sent and time.monotonic() < self.sent[-1][0] + 1.5 * self.delay:
            await asyncio.sleep(self.delay / 10)

    def close(self) -> None:
        for server in self.servers:
            server.close()


class End(asyncio.Protocol):
    """What it receives, the other end writes a delay later."""

    other: "End"
    transport: asyncio.WriteTransport

    def __init__(self, links: SlowLinks) -> None:
        self.links = links
        self.due: deque[bytes] = deque()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.WriteTransport, transport)

    def data_received(self, data: bytes) -> None:
        self.links.sent.append((time.monotonic(), len(data)))
        self.other.write_later(data)

    def connection_lost(self, _: Exception | None) -> None:
        self.other.write_later(b"")

    def write_later(self, data: bytes) -> None:
        self.due.append(data)
        asyncio.get_running_loop().call_later(self.links.delay, self.write_next)

    def write_next(self) -> None:
        data = self.due.popleft()
        if not data:
            self.transport.close()
        elif not self.transport.is_closing():
            self.transport.write(data)
