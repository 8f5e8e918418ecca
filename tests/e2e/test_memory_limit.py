"""A daemon's memory stays within its memory_limit, whatever is asked of it at once."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from programs import line
from vendors import Consortium

MIB = 1 << 20
# What docs/deployment.md allows a daemon besides its tables.
ALLOWANCE = (48 + os.cpu_count()) * MIB


def write_model(path, parents):
    """Binary variables with these parents, and random tables."""
    draw = random.Random(1)
    text = ["network model {}"]
    text += [f"variable {name} {{ type discrete [2] {{ no, yes }}; }}" for name in parents]
    for name, above in parents.items():
        firsts = [draw.randint(1, 9) / 10 for _ in range(2 ** len(above))]
        table = ", ".join(f"{p:.1f}" for p in firsts + [1 - p for p in firsts])
        given = f" | {', '.join(above)}" if above else ""
        text.append(f"probability ( {name}{given} ) {{ table {table}; }}")
    path.write_text("\n".join(text))


def lone_vendor(folder, parents, **keys):
    write_model(folder / "model.bif", parents)
    system = {"agents": {"vendor": {"model": "model.bif"}}, "links": []} | keys
    (folder / "system.yaml").write_text(yaml.safe_dump(system))
    return Consortium(folder / "system.yaml")


def at_once(calls):
    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(lambda call: call(), calls))


def peak_memory(vendor):
    status = Path(f"/proc/{vendor.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def test_rankings_explanations_and_a_recompile_share_the_limit(tmp_path):
    side, limit = 16, 48 * MIB
    grid = {
        f"g{i}_{j}": [f"g{i - 1}_{j}"] * (i > 0) + [f"g{i}_{j - 1}"] * (j > 0)
        for i in range(side)
        for j in range(side)
    }
    with lone_vendor(tmp_path, grid) as consortium:
        vendor = consortium.start(memory_limit=limit)["vendor"]

        def compile_it():
            consortium.coordinate("compile", "--expected-cases", 10)

        def rank():
            return line(vendor.run("next-test", "--json", "g0_0", "g8_8", "--timeout", "100s"))

        compile_it()
        # Weights this small take the tables beyond the range of doubles.
        vendor.run("observe", "--likelihood", "g5_5=1,1e-300", "--likelihood", "g5_6=1,1e-300")
        alone = vendor.marginals()
        vendor.query("--mpe")
        answers = at_once([vendor.marginals, compile_it] + [rank] * 8)
        assert answers[0] == pytest.approx(alone, abs=1e-12)
        assert peak_memory(vendor) <= limit + ALLOWANCE


def test_a_stations_queries_share_the_limit(tmp_path):
    events, limit = [f"e{i}" for i in range(19)], 96 * MIB
    model = {event: [] for event in events} | {f"on_{event}": [event] for event in events}
    with lone_vendor(tmp_path, model, sensing={"events": events}) as consortium:
        vendor = consortium.start(memory_limit=limit, events=events)["vendor"]
        consortium.coordinate("compile")
        vendor.run("observe", "on_e0=yes")
        alone = vendor.marginals()
        answers = at_once([vendor.marginals] + [lambda: vendor.query("--mpe")] * 16)
        assert answers[0] == alone
        assert peak_memory(vendor) <= limit + ALLOWANCE
