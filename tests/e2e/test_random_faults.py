"""Kills, freezes and restarts real daemons while they compile, observe and communicate.

SEPSET_FAULTS is the number of faults in each mode, and SEPSET_SEED the seed, which fixes the faults
but not the scheduling. With `pytest -s` it prints what the faults hit.
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from programs import observed, wait_until
from sepset.v1 import owner_pb2

FAULTS = int(os.environ.get("SEPSET_FAULTS", 9))
SEED = int(os.environ.get("SEPSET_SEED", 1))
TIMEOUT = 0.5
ACTIVITIES = ["compile", "observe", "communicate"]
KINDS = ["kill", "freeze", "restart"]


def value_of(observation):
    return observation.state or ",".join(map(repr, observation.likelihood.weights))


class Ledger:
    """Changes a vendor's evidence, and knows what it may be: for each variable, the value last
    acknowledged, or one sent since then. Random weights make a lost change show."""

    def __init__(self, vendor, seed):
        self.vendor = vendor
        self.random = random.Random(seed)
        self.possible = {finding.split("=")[0]: {None} for finding in observed(vendor.name)}
        self.acknowledged = 0

    def change(self):
        variable = self.random.choice(list(self.possible))
        kind = self.random.random()
        if kind < 0.1:
            request, value = owner_pb2.RetractRequest(variables=[variable]), None
        else:
            request = owner_pb2.ObserveRequest()
            observation = request.observations.add(variable=variable)
            if kind < 0.3:
                observation.state = self.random.choice(["low", "high"])
            else:
                observation.likelihood.weights.extend(self.random.uniform(0.1, 1) for _ in range(2))
            value = value_of(observation)
        self.possible[variable].add(value)
        try:
            self.vendor.ask(request, TIMEOUT)
        except grpc.RpcError:
            return False
        self.possible[variable] = {value}
        self.acknowledged += 1
        return True

    def check(self):
        """Returns the evidence that the daemon holds."""
        evidence = self.vendor.ask(owner_pb2.DescribeRequest()).evidence
        held = {observation.variable: value_of(observation) for observation in evidence}
        for variable, possible in self.possible.items():
            assert held.get(variable) in possible, f"{variable} has lost an acknowledged change"
        return held


@contextmanager
def repeating(actions):
    """Repeats each action on a thread of its own. Yields a list that gathers their results."""
    results = []
    stop = threading.Event()

    def repeat(action):
        while not stop.wait(0.001):
            results.append(action())

    with ThreadPoolExecutor(len(actions)) as pool:
        threads = [pool.submit(repeat, action) for action in actions]
        try:
            yield results
        finally:
            stop.set()
    for thread in threads:
        thread.result()


def inflict(kind, victims, seconds):
    for victim in victims:
        if kind == "freeze":
            victim.freeze()
        elif kind == "kill":
            victim.end()
        else:
            assert victim.end(signal.SIGTERM) == 0
    time.sleep(seconds)


def check_exact(consortium, ledgers):
    def communicate():
        if consortium.coordinate("communicate", status=None).returncode == 0:
            return True
        # A compilation that was cut short is in use at some agents only.
        in_use = {vendor.compilation() for vendor in consortium}
        return len(in_use) > 1 and consortium.coordinate("compile", status=None).returncode == 0

    for ledger in ledgers:
        ledger.check()
        wait_until(ledger.change)
    wait_until(communicate)
    consortium.await_fresh()
    held = [f"{name}={value}" for ledger in ledgers for name, value in ledger.check().items()]
    findings = [text for text in held if "," not in text]
    assert consortium.marginals() == consortium.exact(findings, set(held) - set(findings))


@pytest.mark.parametrize("live", [False, True], ids=["coordinated", "live"])
def test_nothing_acknowledged_is_lost_and_the_answers_end_exact(consortium, live):
    chance = random.Random(f"{SEED} {live}")
    consortium.start(live=live).coordinate("compile")
    ledgers = {vendor.name: Ledger(vendor, chance.random()) for vendor in consortium}
    tally = Counter()

    def command(name):
        done = consortium.coordinate(name, "--timeout", f"{TIMEOUT}s", status=None)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 0

    for fault in range(FAULTS):
        activity, kind = ACTIVITIES[fault % 3], KINDS[fault // 3 % 3]
        victims = chance.sample(list(consortium), chance.choice([1, 1, 1, 2, 5]))
        actions = [ledgers[victim.name].change for victim in victims]
        if activity != "observe":
            actions = [lambda name=activity: command(name)]
        with repeating(actions) as results:
            wait_until(lambda: results)
            time.sleep(chance.uniform(0, 0.1))
            inflict(kind, victims, chance.choice([0, 0.05, 1.5 * TIMEOUT]))
            if kind == "freeze":
                for victim in victims:
                    victim.thaw()
        # Only now, so that no later observation can cover up one that was lost.
        if kind != "freeze":
            for victim in victims:
                victim.start()
        assert all(vendor.process.poll() is None for vendor in consortium)
        for victim in victims:
            ledgers[victim.name].check()
        tally.update({"faults": 1, "daemons hit": len(victims)})
        tally[f"{kind} that made {activity} fail"] += not all(results)
        if chance.random() < 0.3 or fault == FAULTS - 1:
            check_exact(consortium, ledgers.values())
            tally["times found exact"] += 1
    tally["changes acknowledged"] = sum(ledger.acknowledged for ledger in ledgers.values())
    print(*(f"\n{count:6} {what}" for what, count in sorted(tally.items())))
