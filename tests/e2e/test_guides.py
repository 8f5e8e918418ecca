"""Follows the vendor's and the integrator's guides, over mutual TLS on loopback."""

import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import pytest
from programs import (
    EXAMPLES,
    PATIENCE,
    ROOT,
    agent,
    environment,
    line,
    observed,
    sepset,
    shell,
    wait_until,
)

NEIGHBOUR = {"adder": "display", "display": "adder"}


class Reader:
    """Follows a guide in a folder, reading each key of `changes` as its value."""

    def __init__(self, page, folder, changes):
        text = (ROOT / "docs" / page).read_text()
        text = re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], text)
        sections = re.findall(r"^## ([^\n]*)(.*?)(?=^## |\Z)", text, re.M | re.S)
        self.blocks = {
            heading: re.findall(r"^```(\w+)\n(.*?)^```", body, re.M | re.S)
            for heading, body in sections
        }
        self.unread = {heading for heading, blocks in self.blocks.items() if blocks}
        self.folder = folder
        self.daemon = None
        folder.mkdir()

    def follow(self, heading):
        """Runs a section's commands, and expects the output that it shows. Returns the output."""
        self.unread.discard(heading)
        output = ""
        for language, text in self.blocks[heading]:
            if language == "yaml":
                self.write(text)
            elif language == "text":
                assert text in output
            else:
                output += shell(text, self.folder)
        return output

    def write(self, text):
        config = self.folder / "agent.yaml"
        if config.exists():
            config.write_text(config.read_text().replace("neighbours:\n", text))
        else:
            (self.folder / "system.yaml").write_text(text)

    def restart(self):
        self.stop()
        self.unread.discard("Start the agent")
        [(_, command)] = self.blocks["Start the agent"]
        self.daemon = subprocess.Popen(command.split(), cwd=self.folder, env=environment())
        wait_until(
            lambda: self.daemon.poll() is not None or self.ask("status", None).returncode == 0
        )
        assert self.daemon.poll() is None

    def stop(self):
        if daemon := self.daemon:
            self.daemon = None
            daemon.terminate()
            assert daemon.wait(PATIENCE) == 0

    def ask(self, words, status=0):
        return agent(*words.split(), cwd=self.folder, status=status)


def send(certificate, sender, *receivers):
    for receiver in receivers:
        shutil.copy(sender.folder / certificate, receiver.folder)


def free_addresses(names):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {
            name: f"127.0.0.1:{server.getsockname()[1]}"
            for name, server in zip(names, servers, strict=True)
        }


@pytest.fixture
def parties(tmp_path):
    """The integrator and two vendors, who have followed their guides as far as compiling."""
    address = free_addresses(NEIGHBOUR)
    hosts = {f"{name}.example.com:7400": address[name] for name in NEIGHBOUR}
    integrator = Reader("integrator-guide.md", tmp_path / "integrator", hosts)
    adder, display = (
        Reader(
            "vendor-guide.md",
            tmp_path / name,
            {
                "/usr/share/sepset/examples": str(EXAMPLES),
                "0.0.0.0:7400": address[name],
                "display.example.com:7400": address[neighbour],
                "adder": name,
                "display": neighbour,
            },
        )
        for name, neighbour in NEIGHBOUR.items()
    )
    for party in (integrator, adder, display):
        party.follow("Make an identity")
    send("coordinator.crt", integrator, adder, display)
    send("adder.crt", adder, integrator, display)
    send("display.crt", display, integrator, adder)
    with ExitStack() as stack:
        for vendor in (adder, display):
            assert "may learn about sum2, sum1, sum0" in vendor.follow("Name your neighbours")
            stack.callback(vendor.stop)
            vendor.restart()
        integrator.follow("Describe the system")
        integrator.follow("Compile")
        display.ask("observe " + " ".join(observed("display")))
        adder.follow("Enter evidence")
        integrator.follow("Communicate")
        yield integrator, adder, display


def failure_of_status(integrator, message):
    """Expects `sepset status` to fail with a message that the guide explains."""
    assert f"| `{message}` |" in (ROOT / "docs" / "integrator-guide.md").read_text()
    done = sepset("status", "system.yaml", cwd=integrator.folder, status=None)
    assert done.returncode != 0 and message in done.stderr


def test_every_command_of_the_guides_works(parties):
    integrator, adder, display = parties
    adder.follow("Get answers")
    assert "to display" in adder.follow("See what was revealed")
    assert integrator.follow("Watch over the agents").count("ready") == 2

    adder.follow("Replace the key")
    adder.restart()
    failure_of_status(integrator, "not the one pinned for it")
    send("adder.crt", adder, integrator, display)
    display.restart()
    display.ask("retract --all")
    integrator.follow("Communicate")
    assert line(adder.ask("query --json"))["stale"] == []
    assert "faulty  0.0100" in adder.ask("query sum0_gate").stdout

    assert not integrator.unread and not adder.unread


def test_a_changed_model_keeps_the_evidence(parties):
    integrator, adder, display = parties

    def lamp_is_faulty():
        marginals = line(display.ask("query --json"))["agents"]["display"]["marginals"]
        return marginals["lamp1_gate"]["faulty"]

    assert lamp_is_faulty() == pytest.approx(0.501, abs=1e-3)
    model = adder.folder / "adder.bif"
    model.write_text(model.read_text().replace("0.99, 0.01", "1, 0"))
    adder.restart()
    integrator.follow("Compile")
    assert lamp_is_faulty() == pytest.approx(1)


def test_the_messages_that_the_integrator_is_told_to_expect(parties):
    integrator, adder, _ = parties
    adder.stop()
    failure_of_status(integrator, "Connection refused")
    for file in integrator.folder.glob("coordinator.*"):
        file.unlink()
    integrator.follow("Make an identity")
    failure_of_status(integrator, "it refused our certificate")
