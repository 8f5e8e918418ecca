"""SIGHUP, the renewal of certificates, and the streams that outlast a reload or a restart."""

import http.client
import json
import queue
import shutil
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
import pytest
from programs import BIN, PATIENCE, wait_until
from sepset.v1 import control_pb2, owner_pb2
from test_access import write_expired
from vendors import call, refusal

FEED = "/sepset.v1.OwnerService/Feed"
WATCH = "/sepset.v1.OwnerService/Watch"


def reload(vendor, outcome="reloaded"):
    """Has the daemon take up `vendor.config`, and returns the line that it logs."""

    def outcomes():
        rows = vendor.log.read_text().splitlines()
        return [row for row in rows if "reloaded" in row or "reload refused" in row]

    earlier = len(outcomes())
    vendor.save()
    vendor.process.send_signal(signal.SIGHUP)
    [row] = wait_until(lambda: outcomes()[earlier:])
    assert outcome in row
    return row


def listen_for_owner(consortium, vendor):
    """Returns the party that may use the listener."""
    owner = consortium.new_party("owner")
    address = consortium.reserve_address()
    vendor.config["owner"] = {"listen": address, "certificate": str(owner.certificate)}
    return owner


def probability(response, state):
    [marginal] = owner_pb2.WatchResponse.FromString(response).answer.marginals
    return marginal.probabilities[list(marginal.states).index(state)]


def watch_request(variable):
    return owner_pb2.WatchRequest(query={"variables": [variable]}).SerializeToString()


@contextmanager
def watching(vendor, *words):
    command = [BIN / "sepset-agent", "watch", "--json", *words]
    with subprocess.Popen(command, cwd=vendor.folder, stdout=subprocess.PIPE) as process:
        limit = threading.Timer(PATIENCE, process.kill)
        limit.start()
        try:
            yield process, map(json.loads, process.stdout)
        finally:
            limit.cancel()
            process.kill()


@pytest.mark.parametrize("state", ["buzzer.state", "none"])
def test_new_settings_take_effect_and_keep_the_evidence_and_the_compilation(consortium, state):
    buzzer = consortium["buzzer"]
    buzzer.config |= {"state": state, "owner": {"socket": str(buzzer.folder / "s")}}
    buzzer.socket = buzzer.folder / "s"
    consortium.start().coordinate("compile")
    compilation = buzzer.compilation()
    buzzer.run("observe", "sound=low")
    buzzer.config |= {"live": True, "threads": 1, "log": {"format": "json"}}
    assert json.loads(reload(buzzer))["event"] == "reloaded"
    assert buzzer.compilation() == compilation
    assert buzzer.status()["evidence"] == {"sound": "low"}

    # Being live, it now tells its neighbour without a coordinator.
    buzzer.run("observe", "sound=high")
    expected = consortium.exact(["sound=high"], names=["adder"])
    wait_until(lambda: consortium.marginals("adder") == expected)


def test_a_new_model_takes_effect(compiled, circuit):
    adder = compiled["adder"]
    adder.run("observe", "half=high")
    for model in adder.model, circuit.parent / "adder.bif":
        model.write_text(model.read_text().replace("0.99, 0.01", "0.9, 0.1"))
    reload(adder)
    compiled.coordinate("compile")
    assert compiled.marginals() == compiled.exact(["half=high"])


def test_a_narrower_policy_takes_effect_even_while_a_call_waits_for_a_neighbour(compiled):
    adder = compiled["adder"]
    compiled["display"].freeze()
    with compiled.coordinator.dial(adder) as channel:
        communicate = channel.unary_unary("/sepset.v1.ControlService/Communicate")
        waiting = communicate.future(b"", timeout=PATIENCE)
        call(channel, control_pb2.GetStatusRequest())
        adder.config["neighbours"]["buzzer"]["shared"].remove("sum0")
        reload(adder)
        wait_until(waiting.done)
    compiled["display"].thaw()
    assert "sum0" in compiled.coordinate("compile", status=1).stderr


def test_what_is_bad_is_refused_without_a_private_name_and_changes_nothing(compiled):
    buzzer, adder = compiled["buzzer"], compiled["adder"]
    good, before = buzzer.config, buzzer.marginals()
    (buzzer.folder / "bad.bif").write_text(
        buzzer.model.read_text().replace("variable three_gate", "variable three_gat")
    )
    for change, logged, checked in [
        ({"three_gate": 1}, "the config cannot be read", "three_gate"),
        ({"model": "bad.bif"}, "the model cannot be read", "three_gate"),
        ({"certificate": "adder.crt"}, "is not the key of", "is not the key of"),
        ({"name": "bell"}, "only by a restart", ""),
        ({"state": "elsewhere"}, "only by a restart", ""),
        ({"listen": adder.address, "live": True}, "the port is in use", ""),
        ({"metrics": adder.address}, "cannot serve metrics", ""),
    ]:
        buzzer.config = good | change
        assert logged in reload(buzzer, "reload refused")
        assert checked in buzzer.run("check", status=None).stderr
        compiled.coordinate("communicate")
        assert buzzer.marginals() == before
    assert "three_gat" not in buzzer.log.read_text()


def test_addresses_move(compiled):
    buzzer, adder = compiled["buzzer"], compiled["adder"]
    address, metrics = compiled.reserve_address(), compiled.reserve_address()
    buzzer.config |= {"listen": address, "metrics": metrics, "owner": {"socket": "moved"}}
    reload(buzzer)
    assert not buzzer.socket.exists()
    assert "Connection refused" in compiled.coordinate("status", status=1).stderr
    adder.config["neighbours"]["buzzer"]["address"] = address
    compiled.system["agents"]["buzzer"]["address"] = address
    reload(adder)
    buzzer.run("observe", "sound=low")
    compiled.coordinate("communicate")
    assert compiled.marginals("adder") == compiled.exact(["sound=low"], names=["adder"])
    with closing(http.client.HTTPConnection(metrics)) as connection:
        connection.request("GET", "/metrics")
        assert b"sepset_phase 4" in connection.getresponse().read()


def test_a_renewal_interrupts_no_compilation_or_communication(compiled):
    buzzer, adder = compiled["buzzer"], compiled["adder"]
    old = shutil.copy(buzzer.certificate, compiled.folder / "old.crt")
    buzzer.run("renew")
    new = shutil.copy(buzzer.certificate, compiled.folder / "new.crt")
    (compiled.folder / "both.crt").write_text(Path(old).read_text() + Path(new).read_text())
    compiled.system["agents"]["buzzer"]["certificate"] = [str(old), str(new)]
    outcomes, done = queue.Queue(), threading.Event()

    def coordinate():
        while not done.is_set():
            for command in "compile", "communicate":
                outcomes.put(compiled.coordinate(command, status=None).stderr)

    def step(vendor):
        reload(vendor)
        for _ in range(outcomes.qsize() + 3):
            assert outcomes.get(timeout=PATIENCE) == ""

    coordinator = threading.Thread(target=coordinate)
    coordinator.start()
    try:
        adder.config["neighbours"]["buzzer"]["certificate"] = str(compiled.folder / "both.crt")
        step(adder)
        step(buzzer)
        adder.config["neighbours"]["buzzer"]["certificate"] = str(new)
        step(adder)
    finally:
        done.set()
        coordinator.join()
    compiled.system["agents"]["buzzer"]["certificate"] = str(old)
    assert "not the one pinned" in compiled.coordinate("status", status=1).stderr


def test_an_expired_certificate_beside_a_valid_one_cuts_nobody_off(consortium):
    buzzer, adder = consortium["buzzer"], consortium["adder"]
    expired = consortium.folder / "expired.crt"
    write_expired(buzzer, expired)
    adder.config["neighbours"]["buzzer"]["certificate"] = [str(expired), "buzzer.crt"]
    consortium.system["agents"]["buzzer"]["certificate"] = ["buzzer.crt", str(expired)]
    consortium.start().coordinate("compile")
    assert "expired on 2021-02-03" in adder.run("check").stdout
    assert "cannot connect" not in adder.log.read_text()
    adder.config["neighbours"]["buzzer"]["certificate"] = []
    adder.save()
    assert "the list of certificates is empty" in adder.run("check", status=1).stderr


def test_a_withdrawn_pin_ends_an_open_connection_and_its_streams(consortium):
    buzzer = consortium["buzzer"]
    owner = listen_for_owner(consortium, buzzer)
    consortium.start().coordinate("compile")
    with (
        owner.dial(buzzer, buzzer.config["owner"]["listen"]) as owners,
        consortium.coordinator.dial(buzzer) as coordinators,
    ):
        watch = owners.unary_stream(WATCH)(watch_request("sound"), timeout=PATIENCE)
        next(watch)
        call(coordinators, control_pb2.GetStatusRequest())
        buzzer.config["owner"]["certificate"] = str(consortium.new_party("heir").certificate)
        buzzer.config["coordinator"] = {
            "certificate": str(consortium.new_party("next").certificate)
        }
        reload(buzzer)
        buzzer.run("observe", "sound=low")
        with pytest.raises(grpc.RpcError, match="not pinned"):
            next(watch)
        assert "not pinned" in refusal(coordinators, control_pb2.GetStatusRequest())[1]


def test_a_feed_and_a_watch_outlast_a_new_agent_and_a_new_key(consortium):
    buzzer = consortium["buzzer"]
    owner = listen_for_owner(consortium, buzzer)
    consortium.start().coordinate("compile")
    readings = queue.Queue()
    with owner.dial(buzzer, buzzer.config["owner"]["listen"]) as channel:
        watch = channel.unary_stream(WATCH)(watch_request("sound"), timeout=PATIENCE)
        feed = channel.stream_stream(FEED)(iter(readings.get, None), timeout=PATIENCE)
        next(watch)
        buzzer.run("renew")
        for count, state in enumerate(["low", "high", "low"], 1):
            request = owner_pb2.FeedRequest(readings=[{"variable": "sound", "state": state}])
            readings.put(request.SerializeToString())
            assert owner_pb2.FeedResponse.FromString(next(feed)).stored == count
            assert any(probability(update, state) == pytest.approx(1) for update in watch)
            buzzer.config["threads"] = count
            reload(buzzer)
        readings.put(None)
        assert list(feed) == []


def test_a_reload_loses_no_reading_of_a_busy_feed(consortium):
    buzzer = consortium["buzzer"]
    buzzer.start()
    done, sent = threading.Event(), 0

    def readings():
        nonlocal sent
        request = owner_pb2.FeedRequest(readings=[{"variable": "sound", "state": "low"}])
        while not done.is_set():
            sent += 1
            yield request.SerializeToString()

    with buzzer.dial_socket() as channel:
        feed = channel.stream_stream(FEED)(readings(), timeout=PATIENCE)
        for threads in range(1, 6):
            next(feed)
            buzzer.config["threads"] = threads
            reload(buzzer)
        done.set()
        assert owner_pb2.FeedResponse.FromString(list(feed)[-1]).stored == sent


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_watch_says_that_its_agent_is_gone_and_goes_on_when_it_is_back(compiled, ending):
    buzzer = compiled["buzzer"]
    with watching(buzzer, "--count", "2") as (process, updates):
        first = next(updates)
        buzzer.end(ending)
        assert "buzzer is gone" in next(updates)["error"]
        assert "cannot be reached" in buzzer.run("watch", status=1).stderr
        buzzer.start()
        [second] = updates
        assert second["agents"].keys() == first["agents"].keys()
        assert process.wait(PATIENCE) == 0
