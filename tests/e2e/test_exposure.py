"""How many calls a daemon takes, and what its handshake or a crash could give away."""

import os
import subprocess
from pathlib import Path

from programs import PATIENCE, wait_until
from sepset.v1 import control_pb2
from test_reload import listen_for_owner


def test_the_limit_on_calls_grows_with_the_neighbours(consortium):
    adder = consortium["adder"]
    consortium.start().coordinate("compile", "--root", "adder")
    limit = 256 + 4 * len(adder.config["neighbours"])
    request = control_pb2.CommunicateRequest().SerializeToString()
    consortium["buzzer"].freeze()  # So that every call stays under way.
    with consortium.coordinator.dial(adder) as channel:
        communicate = channel.unary_unary("/sepset.v1.ControlService/Communicate")
        calls = [communicate.future(request, timeout=PATIENCE) for _ in range(limit + 1)]
        refused = wait_until(lambda: [each for each in calls if each.done()])
        assert f"limit of {limit} calls" in refused[0].details()


def test_no_handshake_lists_an_issuer(consortium):
    """A list would name parties to strangers, and have grpcurl withhold its certificate."""
    buzzer = consortium["buzzer"]
    owner = listen_for_owner(consortium, buzzer)
    buzzer.start()
    for address in buzzer.address, buzzer.config["owner"]["listen"]:
        command = ["openssl", "s_client", "-alpn", "h2", "-connect", address]
        command += ["-key", owner.key, "-cert", owner.certificate]
        shown = subprocess.run(command, input=b"", capture_output=True, check=False).stdout
        assert b"Requested Signature Algorithms" in shown
        assert b"No client certificate CA names sent" in shown


def test_a_daemon_forbids_core_dumps(consortium):
    """The kernel then makes root the owner of its files in /proc."""
    buzzer = consortium["buzzer"]
    # Root owns them in any case, but its group does not.
    buzzer.start(group=7400 if os.geteuid() == 0 else None)
    assert Path(f"/proc/{buzzer.process.pid}/environ").stat().st_gid == 0
