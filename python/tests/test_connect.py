"""A vendor's own daemon, over its socket and over TLS."""

import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import programs
import pytest
import sepset
from programs import BIN, EXAMPLES


@contextlib.contextmanager
def serving(folder, model="adder.bif", **owner):
    config = {
        "name": "adder",
        "model": str(EXAMPLES / "circuit" / model),
        "listen": "unix:peer.sock",
        "state": "state",
        "owner": {"socket": "my 100%.sock", **owner},
    }
    if owner:
        config |= {"key": "adder/adder.key", "certificate": "adder/adder.crt"}
    (folder / "agent.yaml").write_text(json.dumps(config))
    system = folder / "system.yaml"
    system.write_text("agents: {adder: {address: 'unix:peer.sock'}}")
    ready, signal = os.pipe()
    words = [BIN / "sepset-agent", "serve", "-c", folder / "agent.yaml", "--ready-fd", str(signal)]
    with subprocess.Popen(words, pass_fds=[signal]) as process, open(ready) as pipe:
        os.close(signal)
        try:
            assert pipe.readline() == "ready\n"
            programs.sepset("compile", system)
            yield folder / "my 100%.sock"
        finally:
            process.terminate()


def test_the_owners_socket(runtime):
    folder = Path(runtime)
    with serving(folder) as path:
        agent = sepset.connect(path)
        agent.observe({"HALF": " high", "carry": "low", "a0": [1, 2]})
        agent.observe(carry="NA", a0=None)
        sepset.communicate(folder / "system.yaml")
        with sepset.connect(f"unix:{path}") as other:
            assert (other.name, other.evidence) == ("adder", {"half": "high"})
            updates = other.watch("half")
            assert next(updates)["half"]["high"] == pytest.approx(1)
        assert list(updates) == []
        with pytest.raises(sepset.UnknownNameError, match="half"):
            agent.query("hlaf")
        with pytest.raises(sepset.SepsetError, match="owner"):
            sepset.connect(folder / "peer.sock")
    with pytest.raises(sepset.UnreachableError, match=r"cannot reach adder at unix:.*running"):
        agent.query()

    def back():
        with contextlib.suppress(sepset.UnreachableError):
            return agent.health()

    with serving(folder, "buzzer.bif"), agent:
        programs.wait_until(back)
        agent.observe(sound="high")
        with pytest.warns(sepset.StaleWarning, match="stored evidence on half"):
            assert agent.query().log_evidence is None
        agent.retract("half")
        assert not agent.query().stale


def test_tls_pins_both_ends(runtime, monkeypatch):
    monkeypatch.chdir(runtime)
    for name in "adder", "me", "other":
        programs.agent("init", "--name", name, "--folder", name)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with serving(Path(runtime), listen=address, certificate="me/me.crt"):
        with sepset.connect(address, key="me/me.key", agent_certificate="adder/adder.crt") as agent:
            agent.observe(half="high")
            assert agent.query()["half"]["high"] == pytest.approx(1)
        for key, pinned in ("other/other.key", "adder/adder.crt"), ("me/me.key", "other/other.crt"):
            with pytest.raises(sepset.UnreachableError, match="agent_certificate"):
                sepset.connect(address, key=key, agent_certificate=pinned)
        with pytest.raises(sepset.InputError, match="needs your `key`"):
            sepset.connect(address)
        with pytest.raises(sepset.InputError, match="holds no private key"):
            sepset.connect(address, key="me/me.crt", agent_certificate="adder/adder.crt")
        with pytest.raises(sepset.InputError, match="is no socket"):
            sepset.connect("agent.yaml")
