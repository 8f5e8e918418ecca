"""Runs the built programs, which are in $SEPSET_BIN or else build/bin."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SEPSET_BIN", ROOT / "build" / "bin")).resolve()
EXAMPLES = ROOT / "examples"
VENDORS = ["keypad", "comparator", "adder", "display", "buzzer"]
# Only ever reached by a test that has failed.
PATIENCE = 120


def execute(program, *words, status=0, **options):
    """Returns the finished process. `status` is the exit status due, or None for any."""
    done = subprocess.run(
        [BIN / program, *map(str, words)],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), f"exit status {done.returncode}: {done.stderr}"
    return done


def sepset(*words, **options):
    return execute("sepset", *words, **options)


def agent(*words, **options):
    return execute("sepset-agent", *words, **options)


def owner(system, name, *words, **options):
    """Runs an owner's command on an agent that `sepset up` started."""
    return agent(*words, "--system", system, "--agent", name, **options)


def environment():
    """Ours, with the programs on the PATH."""
    return os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}


def shell(commands, folder):
    """Runs commands as a user would type them, and returns their output."""
    return execute("/bin/sh", "-ec", commands, cwd=folder, env=environment()).stdout


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def line(done):
    [only] = lines(done)
    return only


def observed(vendor):
    """What a vendor of the example circuit sees, as VAR=STATE."""
    return (EXAMPLES / "circuit" / f"{vendor}.observed").read_text().split()


def flags(name, values):
    return [word for value in values for word in (name, value)]


def probabilities(answer):
    """An answer's marginals by (agent, variable, state), which pytest.approx can compare."""
    return {
        (name, variable, state): probability
        for name, part in answer["agents"].items()
        for variable, marginal in part["marginals"].items()
        for state, probability in marginal.items()
    }


def processes_naming(path):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if str(path).encode() in command.read_bytes():
                found.append(int(command.parent.name))
    return found


def wait_until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
