"""Fixtures for the tests that run the built programs."""

import shutil
import tempfile

import pytest
from programs import EXAMPLES, sepset
from vendors import Consortium


@pytest.fixture(autouse=True)
def runtime_folder(monkeypatch):
    """Gives each test's sockets a folder of their own, short enough for a socket's address."""
    with tempfile.TemporaryDirectory(prefix="s", dir="/tmp") as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield folder


@pytest.fixture
def circuit(tmp_path):
    """The system file of a copy of the five-vendor example."""
    return shutil.copytree(EXAMPLES / "circuit", tmp_path / "circuit") / "system.yaml"


@pytest.fixture
def running_circuit(circuit):
    """The same, up and compiled."""
    sepset("up", circuit)
    try:
        sepset("compile", circuit)
        yield circuit
    finally:
        sepset("down", circuit)


@pytest.fixture
def consortium(circuit):
    """The example's vendors, set up for mutual TLS but not started."""
    with Consortium(circuit) as vendors:
        yield vendors


@pytest.fixture
def compiled(consortium):
    """The same, running and compiled."""
    consortium.start().coordinate("compile")
    return consortium
