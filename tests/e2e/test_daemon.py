"""One vendor's daemon, from `init` to SIGTERM: its config, store, audit record, log and metrics."""

import http.client
import json
import os
import resource
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest
import yaml
from programs import BIN, EXAMPLES, PATIENCE, agent, lines, wait_until
from sepset.v1 import owner_pb2, peer_pb2
from vendors import refusal


@pytest.fixture
def buzzer(consortium):
    """Not started."""
    return consortium["buzzer"]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("store.*")}


def test_init_keeps_the_key_private_and_never_overwrites(buzzer):
    assert stat.S_IMODE(buzzer.key.stat().st_mode) == 0o600
    assert "# Each of these reveals more" in (buzzer.folder / "agent.yaml").read_text()
    assert not any(buzzer.config["consent"].values())
    key = buzzer.key.read_bytes()
    assert "never overwrites" in buzzer.run("init", "--name", "buzzer", status=1).stderr
    assert buzzer.key.read_bytes() == key


def test_init_leaves_nothing_behind_when_it_fails(tmp_path):
    model = EXAMPLES / "circuit" / "buzzer.bif"
    done = agent("init", "--model", model, "--listen", "nowhere", cwd=tmp_path, status=1)
    assert "nowhere" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("data: 1", "../data: 1"), ("/var/lib/sepset", "/var/lib/sepset"), ("none", "none")],
)
def test_init_spells_the_state_folder_as_seen_from_the_config(tmp_path, typed, meant):
    agent("init", "--name", "pump", "--folder", "etc", "--state", typed, cwd=tmp_path)
    assert yaml.safe_load((tmp_path / "etc" / "agent.yaml").read_text())["state"] == meant


def test_renew_keeps_the_old_pair_and_the_keys_owner(buzzer):
    if os.geteuid() == 0:  # As under sudo, where the key is the service's.
        os.chown(buzzer.key, 7400, 7401)
    before = buzzer.key.stat()
    old = {file: file.read_bytes() for file in (buzzer.key, buzzer.certificate)}
    buzzer.save()
    fingerprint = buzzer.run("renew").stdout.split("SHA-256 ")[1].split()[0]
    assert fingerprint in buzzer.run("check").stdout
    after = buzzer.key.stat()
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)
    assert stat.S_IMODE(after.st_mode) == 0o600

    assert "buzzer.key.old exists" in buzzer.run("renew", status=1).stderr
    for file, text in old.items():
        assert file.read_bytes() != text
        assert file.with_name(file.name + ".old").read_bytes() == text


def test_renew_changes_nothing_when_it_fails_and_replaces_a_lost_key(buzzer):
    def files():
        return {file.name: file.read_bytes() for file in buzzer.folder.iterdir()}

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))  # Enough for the key alone.

    buzzer.save()
    before = files()
    assert "cannot write" in buzzer.run("renew", status=1, preexec_fn=no_room).stderr
    assert files() == before
    buzzer.key.unlink()
    buzzer.run("renew")
    buzzer.run("check")


def test_check_says_who_may_learn_what_and_starts_nothing(buzzer):
    buzzer.save()
    report = buzzer.run("check").stdout
    assert "may learn about sum2, sum1, sum0" in report
    assert "4 private, 3 shared" in report
    assert "nothing beyond the default" in report
    assert not buzzer.state.exists()


def test_a_fault_in_the_config_is_named(buzzer):
    adder = buzzer.config["neighbours"]["adder"]
    original = buzzer.config
    for change, complaint in [
        ({"insecure": True}, "insecure"),
        ({"neighbors": {}}, "neighbours"),
        ({"listen": "localhost"}, "HOST:PORT"),
        ({"key": None, "certificate": None}, "TCP always means mutual TLS"),
        ({"coordinator": None}, "the coordinator's certificate is missing"),
        ({"model": "missing.bif"}, "missing.bif"),
        ({"certificate": "adder.crt"}, "is not the key of"),
        ({"consent": {"batches": "perhaps"}}, "perhaps"),
        ({"owner": {"listen": buzzer.address}}, "the owner's certificate is missing"),
        ({"owner": {"socket": "x" * 200}}, "longer than"),
        ({"memory_limit": "lots"}, "512MiB"),
        ({"threads": -1}, "whole number"),
        ({"log": {"format": "xml"}}, "json"),
        ({"neighbours": {"buzzer": adder}}, "its own neighbour"),
        ({"neighbours": {"adder": adder | {"shared": None}}}, 'needs "shared"'),
        ({"neighbours": {"adder": adder | {"shared": ["sum3"]}}}, "no such variable"),
        (
            {"neighbours": {"adder": adder | {"certificate": None}}},
            "certificate of adder is missing",
        ),
        ({"neighbours": {"adder": adder | {"certificate": "buzzer.key"}}}, "holds a private key"),
        ({"neighbours": {"adder": adder | {"certificate": "coordinator.crt"}}}, "needs its own"),
    ]:
        buzzer.config = original | change
        buzzer.save()
        for command in "check", "serve":
            assert complaint in buzzer.run(command, status=1).stderr
    for text, complaint in [
        ("name: buzzer\nmodle: buzzer.bif\n", "agent.yaml:2"),
        ("```yaml\nname: buzzer\n```\n", "remove the ``` lines"),
        ("name:\u00a0buzzer\nmodel: buzzer.bif\n", "no-break spaces"),
    ]:
        (buzzer.folder / "agent.yaml").write_text(text, encoding="utf-8")
        assert complaint in buzzer.run("check", status=1).stderr


def test_a_second_daemon_disturbs_neither_the_store_nor_the_port(buzzer):
    buzzer.start()
    assert "already using the store" in buzzer.run("serve", status=1).stderr
    buzzer.config["state"] = "other"
    buzzer.save()
    assert f"cannot listen on {buzzer.address}" in buzzer.run("serve", status=1).stderr
    assert buzzer.stale() == []


def test_evidence_survives_being_killed(buzzer):
    buzzer.start()
    buzzer.run("observe", "sound=low", "three=high", "--likelihood", "sum0=high:0.25,low:1")
    buzzer.run("retract", "three")
    buzzer.run("observe", "sum1=low", "sound=loud", status=1)
    buzzer.restart()
    assert buzzer.status()["evidence"] == {"sound": "low", "sum0": [1, 0.25]}
    for path in buzzer.state, *buzzer.state.iterdir():
        assert path.stat().st_mode & 0o077 == 0, path


def test_a_disk_that_takes_no_more_loses_nothing_acknowledged(compiled):
    buzzer = compiled["buzzer"]
    buzzer.run("observe", "sound=low")
    limit = resource.prlimit(buzzer.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    for words in ("observe", "sound=high"), ("retract", "sound"):
        message = buzzer.run(*words, status=1).stderr
        assert f"the store in {buzzer.state}" in message
        assert "File too large" in message
    compiled["keypad"].run("observe", "switch_a1=high")
    compiled.coordinate("communicate")
    findings = ["sound=low", "switch_a1=high"]
    assert compiled.marginals() == compiled.exact(findings)
    wait_until(lambda: "the store in" in (buzzer.status()["retrying"] or ""))

    resource.prlimit(buzzer.process.pid, resource.RLIMIT_FSIZE, limit)
    wait_until(lambda: buzzer.status()["retrying"] is None)
    buzzer.run("observe", "three=low")
    assert "Writing failed for" in wait_until(
        lambda: compiled.coordinate("status") and buzzer.run("audit").stderr
    )
    compiled["adder"].end()
    buzzer.restart()
    assert buzzer.marginals() == compiled.exact([*findings, "three=low"], names=["buzzer"])


def test_an_agent_starts_on_a_disk_that_takes_no_more(compiled):
    buzzer = compiled["buzzer"]
    buzzer.run("observe", "sound=low")
    buzzer.end()
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    buzzer.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1])))
    assert "File too large" in buzzer.run("observe", "sound=high", status=1).stderr
    compiled.coordinate("communicate")
    assert compiled.marginals() == compiled.exact(["sound=low"])

    resource.prlimit(buzzer.process.pid, resource.RLIMIT_FSIZE, limit)
    buzzer.run("observe", "sound=high")
    buzzer.restart()
    compiled.coordinate("communicate")
    assert compiled.marginals() == compiled.exact(["sound=high"])


def test_a_damaged_store_is_refused_and_left_as_it_is(buzzer):
    buzzer.start()
    buzzer.run("observe", "sound=low")
    buzzer.run("observe", "three_gate=faulty")
    buzzer.end()
    sound = contents(buzzer.state)
    for name, damaged in [
        ("store.db", None),
        ("store.db", b""),
        ("store.db", b"not a database" * 100),
        ("store.db-wal", None),
        ("store.db-wal", sound["store.db-wal"][:-100]),
        ("store.db-wal", sound["store.db-wal"].replace(b"faulty", b"fawlty")),
    ]:
        file = buzzer.state / name
        file.unlink() if damaged is None else file.write_bytes(damaged)
        before = contents(buzzer.state)
        message = buzzer.run("serve", status=1).stderr
        assert f"the store in {buzzer.state} is damaged" in message
        assert contents(buzzer.state).items() >= before.items()
        file.write_bytes(sound[name])
    buzzer.start()
    assert buzzer.status()["evidence"] == {"sound": "low", "three_gate": "faulty"}


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("PRAGMA user_version = 2", "it is in format 2, and this release reads up to format 1"),
        ("UPDATE records SET message = replace(message, 'low', 'bad')", "checksum"),
    ],
)
def test_a_later_format_or_an_altered_record_is_refused(buzzer, statement, complaint):
    buzzer.start()
    buzzer.run("observe", "sound=low")
    buzzer.end()
    with closing(sqlite3.connect(buzzer.state / "store.db", isolation_level=None)) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
        database.execute(statement)
    assert complaint in buzzer.run("serve", status=1).stderr


def test_a_throwaway_agent_writes_nothing(buzzer):
    buzzer.config["state"] = "none"
    buzzer.start()
    buzzer.run("observe", "sound=low")
    buzzer.end(signal.SIGTERM)
    assert {file.suffix for file in buzzer.folder.iterdir()} == {
        ".bif",
        ".crt",
        ".key",
        ".yaml",
        "",
    }
    assert "keeps no audit record" in buzzer.run("audit", status=1).stderr


def test_audit_shows_what_went_to_whom_even_when_the_daemon_is_down(compiled):
    adder = compiled["adder"]
    with compiled["buzzer"].dial(adder) as channel:
        refusal(channel, peer_pb2.ShareMarksRequest())
    adder.end()
    text = adder.run("audit", "--to", "buzzer").stdout
    for expected in (
        "to buzzer  ShareInterfaceRequest",
        "high, low",
        "report.belief.values",
        "not on this compilation",
    ):
        assert expected in text
    assert "a1" not in text.split()
    entries = lines(adder.run("audit", "--json"))
    parties = {entry.get("neighbour", entry["to"]) for entry in entries}
    assert parties == {"coordinator", "keypad", "display", "buzzer"}
    assert {"ConfigureResponse", "CommunicateResponse"} <= {entry["type"] for entry in entries}
    assert lines(adder.run("audit", "--json", "--last", "2")) == entries[-2:]
    assert "buzzer" in adder.run("audit", "--to", "buzer", status=1).stderr


def test_sigterm_ends_calls_and_removes_the_socket(compiled):
    buzzer = compiled["buzzer"]
    with buzzer.dial_socket() as channel:
        stream = channel.unary_stream("/sepset.v1.OwnerService/Watch")(b"")
        assert owner_pb2.WatchResponse.FromString(next(stream)).HasField("answer")
        assert buzzer.end(signal.SIGTERM) == 0
        assert "shutting down" in stream.details()
    assert not buzzer.socket.exists()
    assert buzzer.log.read_text().endswith("buzzer: stopped\n")
    assert "buzzer cannot be reached" in buzzer.run("query", "--timeout", "0.1s", status=1).stderr


def test_logs_are_json_and_repeat_neither_failures_nor_private_names(consortium, buzzer):
    consortium.start(log={"format": "json", "level": "debug"}).coordinate("compile")
    buzzer.run("observe", "three_gate=ok")
    buzzer.run("query", "three_gat", status=1)
    with consortium["adder"].dial(buzzer) as channel:
        for _ in range(3):
            refusal(channel, peer_pb2.ShareMarksRequest())
    events = [json.loads(text) for text in buzzer.log.read_text().splitlines()]
    assert all({"time", "level", "agent", "event"} <= event.keys() for event in events)
    failures = [event for event in events if event.get("code") == "FAILED_PRECONDITION"]
    assert [event["level"] for event in failures] == ["warning", "debug", "debug"]
    assert failures[0]["caller"] == "adder"
    assert "three_gat" not in buzzer.log.read_text()


def test_metrics_are_served_only_where_configured(consortium, buzzer):
    address = consortium.reserve_address()

    def scrape():
        with closing(http.client.HTTPConnection(address)) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
        return dict(row.rsplit(" ", 1) for row in text.splitlines() if not row.startswith("#"))

    consortium.start().coordinate("compile")
    with pytest.raises(ConnectionRefusedError):
        scrape()
    buzzer.config["metrics"] = address
    buzzer.restart()
    consortium.await_fresh()
    consortium.coordinate("compile")
    metrics = scrape()
    assert (metrics["sepset_phase"], metrics["sepset_stale_parts"]) == ("4", "0")
    assert metrics['sepset_calls_total{code="OK",method="Build"}'] == "1"
    assert float(metrics['sepset_sent_bytes_total{neighbour="adder"}']) > 0


def test_a_quiet_feed_learns_that_its_reading_was_not_stored(buzzer):
    buzzer.start()
    resource.prlimit(buzzer.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    words = [BIN / "sepset-agent", "observe", "-"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=buzzer.folder, text=True, **pipes) as feed:
        print("sound=low", file=feed.stdin, flush=True)
        assert feed.wait(PATIENCE) == 1
        assert "File too large" in feed.stderr.read()


def test_a_watch_ends_with_its_client_while_readings_repeat(buzzer):
    buzzer.config["log"] = {"level": "debug"}
    buzzer.start()
    reading = owner_pb2.ObserveRequest(observations=[{"variable": "sound", "state": "low"}])
    buzzer.run("watch", "--count", "1")
    wait_until(lambda: buzzer.ask(reading) and "Watch" in buzzer.log.read_text())


def test_evidence_under_an_old_spelling_can_be_replaced_or_retracted(buzzer):
    buzzer.start()
    buzzer.run("observe", "three_gate=ok", "sound_gate=ok")
    buzzer.model.write_text(buzzer.model.read_text().replace("_gate", "_Gate"))
    buzzer.restart()
    buzzer.run("observe", "three_Gate=faulty")
    buzzer.run("retract", "sound_Gate")
    buzzer.restart()
    assert buzzer.status()["evidence"] == {"three_Gate": "faulty"}
