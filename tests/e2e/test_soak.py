"""Eight clients keep real daemons busy, which must stay exact and within their stated bounds.

The full form, which also prints what the daemons used:

    SEPSET_SOAK=1000000 .venv/bin/pytest -s tests/e2e/test_soak.py
"""

import os
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

from programs import BIN, VENDORS, flags, line, observed, sepset

OPERATIONS = int(os.environ.get("SEPSET_SOAK", "5000"))
CLIENTS = 8
MIB = 2**20


def bounds(vendor, clients):
    """Those of docs/deployment.md. The example's model, tables and records count for nothing."""
    parties = len(vendor.config["neighbours"]) + clients + 1  # The last is the coordinator.
    cores = os.cpu_count()
    return {
        "memory": (48 + cores) * MIB,
        "descriptors": 32 + 2 * cores + 2 * parties,
        "threads": 32 + 4 * cores + 2 * parties,
        "store": 5 * MIB,
        "audit": 18 * MIB,
    }


def usage(vendor):
    def size_of(pattern):
        total = 0
        for file in vendor.state.glob(pattern):
            with suppress(FileNotFoundError):  # An old part of the audit record has just gone.
                total += file.stat().st_size
        return total

    process = Path(f"/proc/{vendor.process.pid}")
    status = dict(row.split(":", 1) for row in (process / "status").read_text().splitlines())
    return {
        "memory": int(status["VmHWM"].split()[0]) * 1024,
        # Only root may list those of a process that forbids core dumps.
        "descriptors": len(os.listdir(process / "fd")) if os.geteuid() == 0 else 0,
        "threads": int(status["Threads"]),
        "store": size_of("store.*"),
        "audit": size_of("audit-*"),
    }


def deal(consortium):
    """Each client's vendor and findings. All hold in one world, and no two share a variable."""
    evidence = flags("--observe", [finding for name in VENDORS for finding in observed(name)])
    world = line(sepset("run", consortium.models, "--in-process", "--mpe", "--json", *evidence))
    clients = [(VENDORS[index % len(VENDORS)], []) for index in range(CLIENTS)]
    dealt = set()
    for name, part in world["agents"].items():
        hands = [findings for vendor, findings in clients if vendor == name]
        for variable, state in part["mpe"].items():
            if variable not in dealt:
                dealt.add(variable)
                min(hands, key=len).append(f"{variable}={state}")
    return clients


def test_a_soak_ends_exact_and_within_bounds(consortium):
    for name in "keypad", "adder":  # So that beliefs move both with and without the coordinator.
        consortium[name].config["live"] = True
    consortium.start().coordinate("compile")
    clients = deal(consortium)
    served = Counter(name for name, _ in clients)
    peak = Counter()

    def check_bounds():
        for vendor in consortium:
            limits = bounds(vendor, served[vendor.name])
            for resource, used in usage(vendor).items():
                assert used <= limits[resource], f"{resource} of {vendor.name}"
                peak[resource] = max(peak[resource], used)

    evidence = {"observe": [], "likelihood": []}
    arguments = [" ".join([str(consortium[name].socket), *hand]) for name, hand in clients]
    command = [BIN / "soak_client", str(OPERATIONS), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
        try:
            for words in map(str.split, load.stdout):
                if words[0] != "progress":
                    evidence[words[1]].append(f"{clients[int(words[0])][0]}/{words[2]}")
                    continue
                check_bounds()
                consortium.coordinate("communicate")
                if int(words[1]) % (OPERATIONS // 10) == 0:
                    print(f"most at any agent, after {words[1]}: {dict(peak)}")
        except BaseException:
            load.kill()
            raise
    assert load.returncode == 0
    assert all(evidence.values())

    expected = consortium.exact(evidence["observe"], evidence["likelihood"])
    consortium.coordinate("communicate")
    assert consortium.marginals() == expected
    assert not any(vendor.stale() for vendor in consortium)
    check_bounds()

    # The stores hold the same evidence.
    consortium.end()
    consortium.start().coordinate("communicate")
    assert consortium.marginals() == expected
