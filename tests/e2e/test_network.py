"""Calls between daemons over links that are slow, stall or break, and while the date is set."""

import os
import subprocess
import threading

import pytest
import yaml
from relay import Relay
from sepset.v1 import control_pb2
from vendors import Consortium, call

MEGABIT = 1_000_000
SHIFTED_DATE = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* now) {
  const int result = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += atol(getenv("DATE_SHIFT"));
  return result;
}
"""


def wide_pair(folder, wires):
    """Two vendors, a and b, whose beliefs have 2 ** wires entries."""
    shared = [f"w{i}" for i in range(wires)]
    rows = "(n, n) 0.9, 0.1; (n, y) 0.2, 0.8; (y, n) 0.7, 0.3; (y, y) 0.4, 0.6;"
    for name, prior in ("a", "0.6, 0.4"), ("b", "0.5, 0.5"):
        chain = [shared[0]] + [f"{name}{i}" for i in range(1, wires)]
        text = ["network n {}"]
        text += [f"variable {v} {{ type discrete [2] {{ n, y }}; }}" for v in shared + chain[1:]]
        text += [f"probability ( {wire} ) {{ table {prior}; }}" for wire in shared]
        for i in range(1, wires):
            text.append(f"probability ( {chain[i]} | {chain[i - 1]}, {shared[i]} ) {{ {rows} }}")
        (folder / f"{name}.bif").write_text("\n".join(text))
    system = {
        "agents": {name: {"model": f"{name}.bif"} for name in "ab"},
        "links": [{"between": ["a", "b"], "shared": shared}],
    }
    (folder / "system.yaml").write_text(yaml.safe_dump(system))
    return Consortium(folder / "system.yaml")


def relay_between(consortium, caller, callee):
    return Relay(consortium, consortium[caller].config["neighbours"][callee])


def lead_communication(consortium, name):
    """Unlike `sepset communicate`, this leaves it to the agent to find out who is missing."""
    with consortium.coordinator.dial(consortium[name]) as channel:
        call(channel, control_pb2.CommunicateRequest())


def after_bytes(relay, count, upward, action):
    """Runs `action` once, when this much has been passed on in that direction."""
    earlier, lock, left = relay.on_data, threading.Lock(), count

    def on_data(connection, way, data):
        nonlocal left
        with lock:
            due = way == upward and 0 < left <= len(data)
            left -= len(data) if way == upward else 0
        if due:
            action()
        earlier(connection, way, data)

    relay.on_data = on_data


def test_a_connection_that_is_reset_while_its_call_runs_fails_no_compilation(consortium):
    above = relay_between(consortium, "keypad", "adder")
    below = relay_between(consortium, "adder", "display")
    consortium.start().coordinate("compile", "--root", "keypad")
    for count in 1, 400, 800, 1200:  # Each falls in another step.
        connections = len(above.connections)
        after_bytes(below, count, True, above.reset)
        consortium.coordinate("compile", "--root", "keypad")
        assert len(above.connections) > connections
    assert consortium.marginals() == consortium.exact()


@pytest.mark.parametrize("sender", ["a", "b"], ids=["request", "response"])
def test_a_large_belief_crosses_a_slow_link_that_breaks_late(tmp_path, sender):
    with wide_pair(tmp_path, 17) as pair:
        relay = relay_between(pair, "a", "b")
        pair.start().coordinate("compile", "--root", "a")
        pair[sender].run("observe", f"{sender}16=y")
        # The belief takes longer than silence is borne, and the break comes after the time that an
        # agent has to appear.
        relay.throttle(MEGABIT)
        after_bytes(relay, 300_000, sender == "a", relay.reset)
        pair.coordinate("communicate")
        assert pair.marginals() == pair.exact([f"{sender}16=y"])


@pytest.mark.parametrize("sender", ["a", "b"], ids=["request", "response"])
def test_a_link_that_is_cut_in_the_middle_of_a_large_belief_is_noticed(tmp_path, sender):
    with wide_pair(tmp_path, 20) as pair:  # More than the sockets' buffers hold.
        relay = relay_between(pair, "a", "b")
        pair.start().coordinate("compile", "--root", "a")
        pair[sender].run("observe", f"{sender}19=y")

        def stall():
            relay.on_data = lambda *_: relay.closed.wait()

        after_bytes(relay, 100_000, sender == "a", stall)
        pair.coordinate("communicate", status=1)
        assert pair["a"].stale() == ["b"]


def test_a_stalled_connection_is_given_up_though_new_ones_work(consortium):
    relay = relay_between(consortium, "adder", "buzzer")
    consortium.start().coordinate("compile", "--root", "adder")
    old = len(relay.connections)
    relay.on_data = lambda connection, *_: connection < old and relay.closed.wait()
    consortium["buzzer"].run("observe", "sound=low")
    lead_communication(consortium, "adder")
    consortium.await_fresh()
    assert len(relay.connections) > old
    assert consortium.marginals("adder") == consortium.exact(["sound=low"], names=["adder"])


@pytest.mark.parametrize("seconds", [-7200, 7200])
def test_a_frozen_or_dead_agent_is_noticed_whatever_the_date(consortium, tmp_path, seconds):
    library = tmp_path / "date.so"
    compiler = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(compiler, input=SHIFTED_DATE, text=True, check=True)
    adder = consortium["adder"]
    consortium.start()
    adder.end()
    adder.start(env=os.environ | {"LD_PRELOAD": str(library), "DATE_SHIFT": str(seconds)})
    consortium.coordinate("compile", "--root", "adder")
    consortium["buzzer"].freeze()
    consortium["display"].end()
    lead_communication(consortium, "adder")
    assert adder.stale() == ["buzzer", "display"]
