"""Nothing outlives a local system."""

import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest
import sepset
from programs import EXAMPLES, wait_until
from support import CIRCUIT, daemon, processes


def cleared(runtime):
    return not processes(runtime) and not os.listdir(runtime)


def test_two_systems_on_one_file_are_apart(runtime):
    with sepset.start(CIRCUIT) as first:
        with sepset.start(CIRCUIT) as second:
            first.observe(half="high")
            assert second.evidence == {}
            assert len(processes(runtime)) >= 10
        assert first.query("half")["half"]["high"] == pytest.approx(1)
    assert cleared(runtime)
    first.close()
    with pytest.raises(sepset.SepsetError, match="closed"):
        first.query()


def test_a_system_runs_as_long_as_it_is_referred_to(runtime):
    adder = sepset.start(CIRCUIT)["adder"]
    assert adder.health().phase == "ready"
    del adder
    assert cleared(runtime)


@pytest.mark.parametrize("when", ["starting", "started"])
def test_killing_python_stops_the_agents(runtime, when):
    script = f"import sepset; s = sepset.start({str(CIRCUIT)!r}); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as child:
        if when == "started":
            child.stdout.readline()
        wait_until(lambda: processes(runtime))
        os.killpg(child.pid, signal.SIGKILL)
    wait_until(lambda: cleared(runtime))


def test_an_interrupt_leaves_the_agents_running(runtime):
    script = f"""
import os, signal, sepset
signal.signal(signal.SIGINT, signal.default_int_handler)  # In the background, it is ignored.
system = sepset.start({str(CIRCUIT)!r})
try:
    os.killpg(0, signal.SIGINT)
    signal.pause()
except KeyboardInterrupt:
    system.query()
"""
    subprocess.run([sys.executable, "-c", script], start_new_session=True, check=True)
    assert cleared(runtime)


def test_an_interrupt_ends_a_batch_that_waits_for_a_frozen_agent(runtime):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threads = threading.active_count

    with sepset.start(CIRCUIT, timeout=3600) as system:
        frozen = daemon(runtime, "adder")
        os.kill(frozen, signal.SIGSTOP)
        idle = threads() + 1

        def interrupt():
            wait_until(lambda: threads() > idle)  # gRPC starts one for a call under way.
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            system.run(pd.DataFrame({"half": ["low"]}))
        os.kill(frozen, signal.SIGCONT)
        assert system.run(pd.DataFrame({"half": ["low"]}))["half"]["low"][0] == 1
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("absent.bif", "absent.bif"),
        (EXAMPLES / "graphs" / "system.yaml", "bare graph"),
        ({"a b": EXAMPLES / "circuit" / "adder.bif"}, '"a b"'),
        (42, "cannot be a model"),
    ],
)
def test_a_failed_start_leaves_nothing(runtime, model, message):
    with pytest.raises(sepset.InputError, match=message) as failure:
        sepset.start(model)
    assert runtime not in str(failure.value)
    assert cleared(runtime)


def test_missing_programs_are_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("SEPSET_BIN", str(tmp_path))
    with pytest.raises(sepset.SepsetError, match="SEPSET_BIN"):
        sepset.start(CIRCUIT)
