"""A TCP link between two parties that a test can slow down, stall or break."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Carries the calls that `entry`, a party's entry for an agent, would make directly.

    `on_data(connection, upward, data)` sees each piece before it is passed on, and may block.
    Connections are numbered from 0, and upward is towards the agent.
    """

    def __init__(self, consortium, entry):
        host, port = entry["address"].split(":")
        self.target = host, int(port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        entry["address"] = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.on_data = lambda connection, upward, data: None
        self.connections = []
        self.closed = threading.Event()
        threading.Thread(target=self.accept, daemon=True).start()
        consortium.callback(self.close)

    def throttle(self, bits_per_second):
        """All connections share the rate, in each direction."""
        wires = {True: threading.Lock(), False: threading.Lock()}

        def transmit(connection, upward, data):
            with wires[upward]:
                self.closed.wait(8 * len(data) / bits_per_second)

        self.on_data = transmit

    def reset(self):
        for ends in list(self.connections):
            self.cut(*ends)

    def close(self):
        self.closed.set()
        self.cut(self.listener)
        self.reset()
        for end in [self.listener, *(end for ends in self.connections for end in ends)]:
            end.close()

    def accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket()
                self.connections.append((near, far))
                if far.connect_ex(self.target):
                    self.cut(near)
                    continue
                for way in (near, far, True), (far, near, False):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    number = len(self.connections) - 1
                    threading.Thread(target=self.copy, args=(number, *way), daemon=True).start()

    def copy(self, connection, source, sink, upward):
        with suppress(OSError):
            while data := source.recv(1 << 14):
                self.on_data(connection, upward, data)
                sink.sendall(data)
        self.cut(source, sink)

    @staticmethod
    def cut(*ends):
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
