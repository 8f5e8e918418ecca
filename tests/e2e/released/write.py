"""Has a release of Sepset write the state folders that test_released_state.py opens.

    python write.py BIN FOLDER

Each archive holds one example's models, its vendors' configs and state folders, and answers.json.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import yaml

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def write_configs(example, folder):
    """Returns the agents' names."""
    system = yaml.safe_load((example / "system.yaml").read_text())
    events = system.get("sensing", {}).get("events", [])
    for name, entry in system["agents"].items():
        shutil.copy(example / entry["model"], folder)
        neighbours = {
            other: {"address": f"unix:{other}.peer", "shared": list(link.get("shared", events))}
            for link in system["links"]
            for other in link["between"]
            if name in link["between"] and other != name
        }
        config = {"name": name, "model": entry["model"], "listen": f"unix:{name}.peer"}
        config |= {"neighbours": neighbours, "events": events}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
    system["agents"] = {name: {"address": f"unix:{name}.peer"} for name in system["agents"]}
    (folder / "system.yaml").write_text(yaml.safe_dump(system))
    return list(system["agents"])


def write(programs, example, archive):
    folder = Path(tempfile.mkdtemp())

    def run(program, *words, **options):
        command = [programs / program, *words]
        return subprocess.run(
            command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True, **options
        ).stdout

    def owner(name, *words, **options):
        return run("sepset-agent", *words, "--config", f"{name}.yaml", **options)

    names = write_configs(example, folder)
    serve = [programs / "sepset-agent", "serve", "--ready-fd", "1", "--config"]
    daemons = [
        subprocess.Popen([*serve, f"{name}.yaml"], cwd=folder, stdout=subprocess.PIPE)
        for name in names
    ]
    try:
        for daemon in daemons:
            daemon.stdout.readline()
        run("sepset", "compile", "system.yaml")
        for name in names:
            owner(name, "observe", "-", input=(example / f"{name}.observed").read_text())
        run("sepset", "communicate", "system.yaml")
        answers = {name: json.loads(owner(name, "query", "--json")) for name in names}
        time.sleep(3)  # A station stores its neighbours' vectors once a second.
    finally:
        for daemon in daemons:
            daemon.terminate()
        for daemon in daemons:
            daemon.wait()
    (folder / "answers.json").write_text(json.dumps(answers))
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name)
    shutil.rmtree(folder)


if __name__ == "__main__":
    for name in "circuit", "sensor-field":
        write(Path(sys.argv[1]).resolve(), EXAMPLES / name, Path(sys.argv[2]) / f"{name}.tar.xz")
