"""The coordinator's and the owners' commands on a running local cluster."""

import os

import pytest
from programs import VENDORS, flags, line, observed, owner, probabilities, sepset


def phases(system):
    return {part["phase"] for part in line(sepset("status", system, "--json"))["agents"].values()}


def answers(system, *words):
    return [line(owner(system, vendor, "query", "--json", *words)) for vendor in VENDORS]


def assert_exact(system, findings):
    central = line(sepset("run", system, "--in-process", "--json", *flags("--observe", findings)))
    live = {}
    for answer in answers(system):
        assert answer["log_evidence"] == pytest.approx(central["log_evidence"], abs=1e-9)
        live |= probabilities(answer)
    assert live == pytest.approx(probabilities(central), abs=1e-9)


def test_life_cycle(circuit, runtime_folder):
    assert "sepset up" in sepset("status", circuit, status=1).stderr
    assert "fit together" in sepset("check", circuit).stdout
    sepset("up", circuit)
    try:
        sepset("check", circuit)
        assert phases(circuit) == {"uncompiled"}
        assert "sepset compile" in sepset("communicate", circuit, status=1).stderr
        sepset("compile", circuit)
        # A check leaves the compilation in use alone.
        sepset("check", circuit)
        assert phases(circuit) == {"ready"}
        assert_exact(circuit, [])
    finally:
        assert "5 agents" in sepset("down", circuit).stdout
    assert os.listdir(runtime_folder) == []


def test_vendors_find_the_fault_together(running_circuit):
    def suspicion():
        answer = line(owner(running_circuit, "adder", "query", "carry_gate", "--json"))
        return probabilities(answer)["adder", "carry_gate", "faulty"]

    findings = [finding for vendor in VENDORS for finding in observed(vendor)]
    for vendor in VENDORS:
        owner(running_circuit, vendor, "observe", *observed(vendor))
    assert suspicion() < 0.02
    sepset("communicate", running_circuit, "--mpe")
    assert suspicion() > 0.95
    assert_exact(running_circuit, findings)
    assert len({answer["mpe_log_probability"] for answer in answers(running_circuit, "--mpe")}) == 1

    owner(running_circuit, "adder", "retract", "half")
    sepset("communicate", running_circuit)
    assert_exact(running_circuit, [finding for finding in findings if finding != "half=high"])


def test_agents_stay_usable_after_impossible_evidence(running_circuit):
    owner(running_circuit, "display", "observe", "sum0=high")
    owner(running_circuit, "buzzer", "observe", "sum0=low")
    sepset("communicate", running_circuit, status=1)
    assert "impossible" in owner(running_circuit, "keypad", "query", status=1).stderr
    owner(running_circuit, "buzzer", "retract", "sum0")
    sepset("communicate", running_circuit)
    assert_exact(running_circuit, ["sum0=high"])


def test_up_restarts_an_agent_whose_model_has_changed(running_circuit):
    owner(running_circuit, "adder", "observe", "half=high")
    model = running_circuit.with_name("adder.bif")
    text = model.read_text()
    model.write_text(text + "slip {")
    assert "adder.bif:" in sepset("up", running_circuit, status=1).stderr
    assert phases(running_circuit) == {"ready"}
    model.write_text(text.replace("0.99, 0.01", "0.5, 0.5"))
    refusal = sepset("compile", running_circuit, status=1).stderr
    assert "of adder have changed" in refusal and "sepset up" in refusal
    sepset("up", running_circuit)
    sepset("compile", running_circuit)
    assert_exact(running_circuit, ["half=high"])


def test_check_points_out_a_name_that_neighbours_have_and_do_not_share(circuit):
    assert sepset("check", circuit).stderr == ""
    circuit.write_text(circuit.read_text().replace(", sum0]", "]"))
    assert "only a uniform placeholder for sum0" in sepset("check", circuit, status=1).stderr
    circuit.write_text(
        circuit.read_text() + "owners: {display/sum0: display, buzzer/sum0: buzzer}\n"
    )
    assert 'both have "sum0"' in sepset("check", circuit).stderr


def test_a_lone_model_may_have_any_file_name(circuit):
    model = circuit.with_name("adder.bif").rename(circuit.with_name("my adder.bif"))
    sepset("up", model)
    try:
        sepset("compile", model)
        answer = owner(model, "my_adder", "query", "carry", "CARRY", "--json")
        assert answer.stdout.count('"carry"') == 1
    finally:
        sepset("down", model)
