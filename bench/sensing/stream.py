"""Times a stream of readings into one agent that stores them, and is queried meanwhile."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.sensing.field import Field, await_socket, process, run, write_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path(__file__).parents[2] / "build/bin")
    parser.add_argument("--events", type=int, default=12)
    parser.add_argument("--sensors", type=int, default=200)
    parser.add_argument("--readings", type=int, default=2_000_000)
    parser.add_argument("--folder", help="on the disk to store on (default: a temporary one)")
    options = parser.parse_args()

    field = Field(1, options.events, options.sensors)
    random = np.random.default_rng(3)
    sensors = [f"d{index}" for index in random.integers(options.sensors, size=options.readings)]
    readings = list(zip(sensors, random.choice(["no", "yes"], len(sensors)).tolist(), strict=True))
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        (folder / "s.bif").write_text(field.bif(0))
        (folder / "readings").write_text("".join(f"{each}={state}\n" for each, state in readings))
        config = {"name": "s", "model": "s.bif", "listen": "unix:s.peer", "events": field.events}
        path = write_yaml(folder / "s.yaml", {**config, "log": {"level": "off"}})
        system = {"agents": {"s": {"address": "unix:s.peer"}}, "sensing": {"events": field.events}}

        def agent(*words: str) -> list[str]:
            return [str(options.programs / "sepset-agent"), *words, "--config", str(path)]

        with process(*agent("serve")) as daemon, (folder / "readings").open() as lines:
            await_socket(folder / "s.state" / "s.sock")
            run(options.programs / "sepset", "compile", write_yaml(folder / "system.yaml", system))
            waits = []
            start = time.monotonic()
            feed = subprocess.Popen(agent("observe", "-"), stdin=lines)
            while feed.poll() is None:
                asked = time.monotonic()
                run(*agent("query", *field.events))
                waits.append(time.monotonic() - asked)
            seconds = time.monotonic() - start
            daemon.kill()
        with process(*agent("serve")):
            kept = json.loads(run(*agent("status", "--json")))["evidence"]

    if feed.returncode != 0 or kept != dict(readings):
        raise SystemExit("the store does not hold the last reading of each sensor")
    print(f"{len(readings) / seconds:,.0f} readings a second, all found in the store after a kill")
    wait = statistics.median(waits) * 1e3
    print(f"{len(waits)} queries meanwhile, in a median of {wait:.0f} ms with their process")


if __name__ == "__main__":
    main()
