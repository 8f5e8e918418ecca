"""However `sepset run` ends, it leaves no process, socket or file."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from programs import BIN, PATIENCE, VENDORS, processes_naming, sepset, wait_until


@pytest.fixture
def leftovers(circuit, runtime_folder):
    """Lists the agents, the copies of the command, and their files."""
    return lambda: [
        *processes_naming(runtime_folder),
        *processes_naming(circuit),
        *Path(runtime_folder).iterdir(),
    ]


@pytest.fixture
def busy_run(circuit, runtime_folder):
    """A run whose agents are up, and whose answers nobody reads."""
    cases = circuit.with_name("many.csv")
    cases.write_text("sound\n" + "low\n" * 2000)
    command = [BIN / "sepset", "run", circuit, "--cases", cases, "--json"]
    # The tests may have been started in the background or by nohup, which ignore some signals.
    command = ["env", "--default-signal=INT,HUP", *command]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.stdout.readline()
            assert len(processes_naming(runtime_folder)) == len(VENDORS)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_after_a_signal(busy_run, runtime_folder, leftovers, number):
    assert not list(Path(runtime_folder).glob("*/*.state")), "throwaway agents store nothing"
    os.kill(processes_naming(runtime_folder)[0], signal.SIGSTOP)
    os.killpg(busy_run.pid, number)  # As a terminal does.
    assert busy_run.wait(PATIENCE) == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not leftovers())
    assert not leftovers()


def test_after_its_reader_has_gone(busy_run, leftovers):
    busy_run.stdout.close()
    assert busy_run.wait(PATIENCE) != 0
    assert not leftovers()


def test_after_success_and_after_errors(circuit, leftovers):
    sepset("run", circuit)
    assert not leftovers()
    sepset("run", circuit, "--observe", "sound=deafening", status=1)
    assert not leftovers()
    circuit.with_name("display.bif").write_text("variable {")
    assert "display.bif:1" in sepset("run", circuit, status=1).stderr
    assert not leftovers()
