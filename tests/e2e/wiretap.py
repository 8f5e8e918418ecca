"""Records all that daemons say to each other and to the coordinator, inside their TLS."""

import asyncio
import socket
import ssl
import threading
from collections import defaultdict
from contextlib import suppress


def tls(protocol, party):
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.load_cert_chain(party.certificate, party.key)
    context.set_alpn_protocols(["h2"])
    return context


class Wiretap:
    """Routes a consortium's calls through relays, which use the parties' own keys."""

    def __init__(self, consortium):
        self.streams = defaultdict(list)
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.servers = []
        for vendor in consortium:
            entry = consortium.system["agents"][vendor.name]
            entry["address"] = self.relay(consortium.coordinator, vendor)
            for name, entry in vendor.config["neighbours"].items():
                entry["address"] = self.relay(vendor, consortium[name])
        self.thread.start()
        consortium.callback(self.close)

    def sent(self, sender, receiver):
        return b"".join(self.streams[sender, receiver])

    def relay(self, caller, callee):
        async def copy(reader, writer, parties):
            self.streams[parties].append(record := bytearray())
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    record += data
                    writer.write(data)
            writer.transport.abort()

        async def serve(reader, writer):
            host, port = callee.address.split(":")
            try:
                far = await asyncio.open_connection(host, port, ssl=as_caller)
            except OSError:
                writer.transport.abort()
                return
            with suppress(asyncio.CancelledError):
                await asyncio.gather(
                    copy(reader, far[1], (caller.name, callee.name)),
                    copy(far[0], writer, (callee.name, caller.name)),
                )

        as_caller = tls(ssl.PROTOCOL_TLS_CLIENT, caller)
        as_callee = tls(ssl.PROTOCOL_TLS_SERVER, callee)
        listener = socket.create_server(("127.0.0.1", 0))
        start = asyncio.start_server(serve, sock=listener, ssl=as_callee)
        self.servers.append(self.loop.run_until_complete(start))
        return f"127.0.0.1:{listener.getsockname()[1]}"

    def close(self):
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        for server in self.servers:
            server.close()
        tasks = asyncio.all_tasks(self.loop)
        for task in tasks:
            task.cancel()
        if tasks:
            self.loop.run_until_complete(asyncio.wait(tasks))
        self.loop.close()
