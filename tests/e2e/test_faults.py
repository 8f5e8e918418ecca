"""Real daemons on mutual TLS die, freeze, come back, and are called late or twice."""

import json
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from google.protobuf.json_format import ParseDict
from programs import (
    BIN,
    PATIENCE,
    VENDORS,
    line,
    lines,
    observed,
    probabilities,
    sepset,
    wait_until,
)
from sepset.v1 import control_pb2, owner_pb2, peer_pb2
from vendors import call, refusal

EVERYTHING = [finding for name in VENDORS for finding in observed(name)]


def observe_everything(consortium):
    for vendor in consortium:
        vendor.run("observe", *observed(vendor.name))


@contextmanager
def watching(vendor, *words):
    """Yields the answers as they come."""
    command = [BIN / "sepset-agent", "watch", "--json", *words]
    with subprocess.Popen(command, cwd=vendor.folder, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield map(json.loads, process.stdout)
        finally:
            watchdog.cancel()
            process.kill()


def test_the_others_go_on_without_a_dead_agent_which_then_rejoins(compiled):
    compiled["buzzer"].run("observe", "sound=low")
    compiled.coordinate("communicate")
    compiled["buzzer"].run("retract", "sound")
    compiled["buzzer"].run("observe", "three=high")
    compiled["buzzer"].end()
    compiled["comparator"].run("observe", "equal_lamp=low")

    failure = compiled.coordinate("communicate", status=1).stderr
    assert f"buzzer cannot be reached at {compiled['buzzer'].address}" in failure
    others = [name for name in VENDORS if name != "buzzer"]
    last_heard = ["sound=low", "equal_lamp=low"]
    assert compiled.marginals(*others) == compiled.exact(last_heard, names=others)
    for name in others:
        answer = compiled[name].query()
        [stale] = answer["stale"]
        assert stale["agent"] == "buzzer"
        assert stale["since"]
        assert "log_evidence" not in answer
    assert "STALE: buzzer" in compiled["comparator"].run("query").stdout
    compiled["comparator"].run("status", "--ready", status=1)

    compiled["buzzer"].start()
    compiled.await_fresh()
    assert compiled.marginals() == compiled.exact(["three=high", "equal_lamp=low"])


def test_a_frozen_hub_is_named_without_a_timeout_being_given(compiled):
    compiled["adder"].freeze()
    compiled["comparator"].run("observe", "equal_lamp=low")
    with ThreadPoolExecutor() as pool:
        commands = ["status", "compile", "communicate"]
        for done in pool.map(lambda command: compiled.coordinate(command, status=1), commands):
            assert "adder cannot be reached" in done.stderr
            assert "may be frozen" in done.stderr
    assert (
        "adder did not answer"
        in compiled["adder"].run("query", "--timeout", "0.1s", status=1).stderr
    )
    for name in set(VENDORS) - {"adder"}:
        assert compiled[name].stale() == ["adder"]
    assert compiled.marginals("keypad") == compiled.exact(["equal_lamp=low"], names=["keypad"])

    compiled["adder"].thaw()
    compiled.await_fresh()
    expected = compiled.exact(["equal_lamp=low"])
    wait_until(lambda: compiled.marginals() == expected)


def test_a_frozen_leaf_does_not_use_up_the_time_of_the_others(compiled):
    compiled["comparator"].freeze()
    compiled["buzzer"].run("observe", "sound=low")

    def communicate():
        done = compiled.coordinate("communicate", "--timeout", "2s", status=1)
        assert "comparator" in done.stderr
        return compiled["display"].stale() == ["comparator"]

    wait_until(communicate)  # A busy machine may miss so short a deadline elsewhere too.
    assert compiled.marginals("keypad") == compiled.exact(["sound=low"], names=["keypad"])


def test_an_agent_that_restarts_alone_answers_from_its_stored_beliefs(compiled):
    observe_everything(compiled)
    compiled.coordinate("communicate")
    for vendor in compiled:
        assert vendor.end(signal.SIGTERM) == 0
    compiled["keypad"].start()
    assert compiled.marginals("keypad") == compiled.exact(EVERYTHING, names=["keypad"])
    assert compiled["keypad"].stale() == ["adder", "comparator"]


def test_an_agent_put_back_from_a_backup_is_still_listened_to(compiled, tmp_path):
    buzzer = compiled["buzzer"]
    buzzer.end(signal.SIGTERM)
    shutil.copytree(buzzer.state, tmp_path / "backup")
    for _ in range(2):
        buzzer.restart()
    buzzer.run("observe", "sound=high")
    compiled.coordinate("communicate")
    buzzer.end()
    shutil.rmtree(buzzer.state)
    shutil.copytree(tmp_path / "backup", buzzer.state)
    buzzer.start()
    buzzer.run("observe", "sound=low")
    compiled.coordinate("communicate")
    assert compiled.marginals() == compiled.exact(["sound=low"])


def test_an_observation_that_was_given_up_cannot_undo_a_later_one(compiled):
    def observation(state):
        return owner_pb2.ObserveRequest(observations=[{"variable": "sound", "state": state}])

    buzzer = compiled["buzzer"]
    with buzzer.dial_socket() as channel, ThreadPoolExecutor() as pool:
        for _ in range(5):
            call(channel, owner_pb2.GetHealthRequest())
            buzzer.freeze()
            for _ in range(10):
                with pytest.raises(grpc.RpcError):
                    call(channel, observation("high"), timeout=0.005)
            later = pool.submit(call, channel, observation("low"))
            buzzer.thaw()
            later.result()
            assert buzzer.status()["evidence"] == {"sound": "low"}


def test_late_and_repeated_messages_do_no_harm(compiled):
    """Sends again, several at once and newest first, all that the audit record holds."""
    compiled.coordinate("compile")
    compiled["buzzer"].run("observe", "sound=high")
    compiled.coordinate("communicate", "--mpe")
    observe_everything(compiled)
    compiled.coordinate("communicate", "--mpe")
    sent = [
        (vendor, entry)
        for vendor in compiled
        for entry in reversed(lines(vendor.run("audit", "--json")))
        if entry["type"].endswith("Request") and "abridged" not in entry
    ]
    assert {"ShareMarksRequest", "DistributeBeliefRequest"} <= {e["type"] for _, e in sent}

    def repeat(vendor, entry):
        request = ParseDict(entry["message"], getattr(peer_pb2, entry["type"])())
        with vendor.dial(compiled[entry["neighbour"]]) as channel:
            try:
                call(channel, request)
            except grpc.RpcError as error:
                return error.code()
        return grpc.StatusCode.OK

    with ThreadPoolExecutor(4) as pool:
        codes = set(pool.map(repeat, *zip(*sent, strict=True)))
    assert {grpc.StatusCode.OK, grpc.StatusCode.FAILED_PRECONDITION} <= codes
    assert compiled.marginals() == compiled.exact(EVERYTHING)
    assert not any(vendor.stale() for vendor in compiled)


def test_a_coordinators_late_calls_do_no_harm(compiled):
    earlier = compiled["adder"].compilation()
    compiled.coordinate("compile")
    with compiled.coordinator.dial(compiled["buzzer"]) as channel:
        late = control_pb2.ConfigureRequest(compilation=earlier, agent="buzzer")
        assert "later compilation" in refusal(channel, late)[1]
        last = control_pb2.ConfigureRequest(compilation=2**64 - 1, agent="buzzer")
        assert "implausibly large" in refusal(channel, last)[1]
        late = control_pb2.BuildRequest(compilation=earlier)
        assert "not on this compilation" in refusal(channel, late)[1]
        call(channel, control_pb2.BuildRequest(compilation=compiled["adder"].compilation()))
    assert compiled.marginals() == compiled.exact()


def test_two_coordinators_at_once_do_no_harm(compiled):
    observe_everything(compiled)
    expected = compiled.exact(EVERYTHING)
    with ThreadPoolExecutor() as pool:
        for roots in [("adder", "adder"), ("comparator", "buzzer")] * 3:
            earlier = compiled["adder"].compilation()
            results = pool.map(
                lambda r: compiled.coordinate("compile", "--root", r, status=None), roots
            )
            assert {done.returncode for done in results} <= {0, 1}
            [latest] = {vendor.compilation() for vendor in compiled}
            assert latest > earlier
            wait_until(lambda: compiled.marginals() == expected)
            compiled.await_fresh()
        compiled["buzzer"].run("observe", "sound=high")
        list(pool.map(compiled.coordinate, ["communicate"] * 4))
    changed = [finding.replace("sound=low", "sound=high") for finding in EVERYTHING]
    assert compiled.marginals() == compiled.exact(changed)


def test_a_vendor_replaces_its_model_while_the_others_keep_running(compiled, circuit):
    observe_everything(compiled)
    buzzer = compiled["buzzer"]
    buzzer.run("observe", "three_gate=ok")
    text = buzzer.model.read_text()
    improved = text.replace("0.99, 0.01", "0.9, 0.1").replace("three_gate", "and_gate")
    assert "0.9, 0.1" in improved
    for model in buzzer.model, circuit.with_name("buzzer.bif"):
        model.write_text(improved)
    buzzer.restart()
    assert "model has changed" in buzzer.status()["compilation_failure"]
    assert "buzzer is not compiled" in compiled.coordinate("communicate", status=1).stderr
    assert compiled["keypad"].stale() == ["buzzer"]

    compiled.coordinate("compile")
    assert compiled.marginals() == compiled.exact(EVERYTHING)
    assert buzzer.query()["ignored_evidence"] == ["three_gate"]
    buzzer.run("retract", "three_gate")
    assert "ignored_evidence" not in buzzer.query()


def test_a_compilation_that_fails_leaves_the_last_one_in_use(compiled):
    observe_everything(compiled)
    compiled.system["links"][3]["shared"] = ["sum2"]
    compiled.system["owners"] = {"sum2": "buzzer"}
    compiled.coordinate("compile", status=1)
    compiled.coordinate("communicate")
    assert compiled.marginals() == compiled.exact(EVERYTHING)


def test_live_mode_streams_changes_without_a_coordinator(consortium):
    consortium.start(live=True)
    with watching(consortium["comparator"]) as answers:

        def await_answer(findings, stale):
            expected = consortium.exact(findings, names=["comparator"])
            for answer in answers:
                stale_now = [part["agent"] for part in answer.get("stale", [])]
                if (
                    "error" not in answer
                    and stale_now == stale
                    and probabilities(answer) == expected
                ):
                    return
            pytest.fail("the stream ended")

        assert "not compiled" in next(answers)["error"]
        consortium.coordinate("compile")
        await_answer([], stale=[])
        consortium["display"].run("observe", "lamp4=high")
        await_answer(["lamp4=high"], stale=[])
        consortium["buzzer"].end()
        await_answer(["lamp4=high"], stale=["buzzer"])
        consortium["display"].run("retract", "--all")
        await_answer([], stale=["buzzer"])
        consortium["buzzer"].start()
        await_answer([], stale=[])


def test_live_evidence_crosses_a_link_on_which_only_the_receiver_can_call(consortium):
    [neighbour] = consortium["buzzer"].config["neighbours"].values()
    consortium.start(live=True).coordinate("compile")
    neighbour["address"] = consortium.reserve_address()
    consortium["buzzer"].restart()
    for finding in "sound=low", "sound=high":
        consortium["buzzer"].run("observe", finding)
        expected = consortium.exact([finding])
        wait_until(lambda expected=expected: consortium.marginals() == expected)


def test_watch_shows_an_explanation_as_soon_as_it_is_agreed(compiled, circuit):
    with watching(compiled["buzzer"], "--mpe") as answers:
        assert "communicate --mpe" in next(answers)["error"]
        compiled.coordinate("communicate", "--mpe")
        expected = line(sepset("run", circuit, "--in-process", "--mpe", "--json"))
        assert next(answers)["agents"]["buzzer"]["mpe"] == expected["agents"]["buzzer"]["mpe"]
