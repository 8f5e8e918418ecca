import os
import tempfile

import pytest
import sepset
from programs import BIN, EXAMPLES

os.environ["SEPSET_BIN"] = str(BIN)


@pytest.fixture
def runtime(monkeypatch):
    """An empty folder for a test's sockets, short enough for a socket's address."""
    with tempfile.TemporaryDirectory(prefix="s", dir="/tmp") as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield folder


@pytest.fixture(scope="session")
def running_circuit():
    with sepset.start(EXAMPLES / "circuit" / "system.yaml") as system:
        yield system


@pytest.fixture
def circuit(running_circuit):
    """The five-vendor example, without evidence."""
    running_circuit.retract()
    return running_circuit
