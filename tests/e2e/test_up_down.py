"""`up`, `down` and `split --force` leave no orphan, and drop no evidence unannounced."""

import os
import resource
import shutil
import signal
from pathlib import Path

from programs import VENDORS, line, owner, processes_naming, sepset


def evidence(system, name):
    return line(owner(system, name, "status", "--json"))["evidence"]


def folder_of(system):
    return Path(line(sepset("up", system, "--json"))["folder"])


def test_a_renamed_agent_keeps_its_evidence(running_circuit, runtime_folder):
    owner(running_circuit, "buzzer", "observe", "sound=low")
    text = running_circuit.read_text()
    running_circuit.write_text(text.replace("buzzer:", "horn:").replace("buzzer]", "horn]"))
    assert "buzzer is now horn" in sepset("up", running_circuit).stderr
    assert evidence(running_circuit, "horn") == {"sound": "low"}
    assert len(processes_naming(runtime_folder)) == len(VENDORS)


def test_a_removed_agent_is_stopped_and_can_come_back(running_circuit, runtime_folder):
    owner(running_circuit, "buzzer", "observe", "sound=low")
    text = running_circuit.read_text()
    without = text.replace("  buzzer: {model: buzzer.bif}\n", "")
    running_circuit.write_text(without[: without.index("  - between: [adder, buzzer]")])
    assert "its evidence no longer counts" in sepset("up", running_circuit).stderr
    assert len(processes_naming(runtime_folder)) == len(VENDORS) - 1
    running_circuit.write_text(text)
    sepset("up", running_circuit)
    assert evidence(running_circuit, "buzzer") == {"sound": "low"}


def test_another_runtime_folder_neither_misses_nor_doubles_a_cluster(
    running_circuit, runtime_folder
):
    other = Path(runtime_folder) / "other"
    other.mkdir()
    elsewhere = os.environ | {"XDG_RUNTIME_DIR": str(other)}
    for command in "down", "up", "status":
        refusal = sepset(command, running_circuit, env=elsewhere, status=1).stderr
        assert f"XDG_RUNTIME_DIR={runtime_folder} " in refusal
    assert list(other.iterdir()) == []
    assert len(processes_naming(runtime_folder)) == len(VENDORS)


def test_down_says_when_there_is_nothing_to_stop(circuit):
    assert "Nothing to stop" in sepset("down", circuit).stdout
    assert "no such file" in sepset("down", circuit.with_name("sytem.yaml"), status=1).stderr


def test_a_moved_system_file_leads_to_its_cluster(circuit, runtime_folder):
    folder = folder_of(circuit)
    moved = circuit.rename(circuit.with_name("moved.yaml"))
    try:
        for command in "up", "down":
            assert f"`sepset down {folder}`" in sepset(command, moved, status=1).stderr
    finally:
        sepset("down", folder)
    assert processes_naming(runtime_folder) == []


def test_down_finds_frozen_agents_whose_files_are_gone(circuit, runtime_folder):
    shutil.rmtree(folder_of(circuit))
    os.kill(processes_naming(runtime_folder)[0], signal.SIGSTOP)
    assert "5 agents" in sepset("down", circuit).stdout
    assert processes_naming(runtime_folder) == []


def test_up_replaces_an_agent_whose_socket_is_gone(running_circuit, runtime_folder):
    owner(running_circuit, "adder", "observe", "half=high")
    (folder_of(running_circuit) / "adder.peer").unlink()
    sepset("up", running_circuit)
    assert len(processes_naming(runtime_folder)) == len(VENDORS)
    assert evidence(running_circuit, "adder") == {"half": "high"}


def split(circuit, agents, *words, **options):
    out = circuit.with_name("parts")
    model = circuit.with_name("adder.bif")
    done = sepset("split", model, "--agents", agents, "--out", out, *words, **options)
    return done, {path.name: path.read_text() for path in out.iterdir()}


def test_a_smaller_split_removes_only_the_surplus_that_it_wrote(circuit):
    _, files = split(circuit, 4)
    edited = circuit.with_name("parts") / "part4.bif"
    edited.write_text(files["part4.bif"] + "// My notes.\n")
    done, files = split(circuit, 2, "--force")
    assert sorted(files) == ["part1.bif", "part2.bif", "part4.bif", "system.yaml"]
    assert "part3.bif" in done.stdout and "part4.bif" in done.stderr


def test_a_split_that_fails_leaves_the_earlier_one(circuit):
    _, before = split(circuit, 4)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    _, after = split(circuit, 2, "--force", preexec_fn=fill_the_disk, status=1)
    assert after == before
