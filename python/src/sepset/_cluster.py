"""Runs the `sepset` program, and through it the daemons of a local system."""

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Any

from ._errors import IMPOSSIBLE, ImpossibleEvidenceError, InputError, SepsetError

# The keeper starts the agents, waits for a line or for the end of its input, and clears up. The
# input ends with this process, however that ends. A signal only cuts the waiting short.
_KEEPER = """
trap : HUP INT TERM PIPE
sepset=$1 file=$2
shift 2
"$sepset" up "$file" --json "$@" </dev/null && exec >/dev/null 2>&1 && read -r _
"$sepset" down "$file" >/dev/null 2>&1
rm -rf "$XDG_RUNTIME_DIR"
"""
# The program ignores a runtime folder of more than 46 bytes, as too long for its sockets.
_MAX_PARENT_BYTES = 46 - len("/sepset-12345678")


def program() -> str:
    """In the folder that SEPSET_BIN names, or else this package's own, or else on the PATH."""
    own = Path(__file__).with_name("bin")
    folder = os.environ.get("SEPSET_BIN") or (own if own.is_dir() else None)
    found = shutil.which("sepset", path=folder)
    if found is None:
        raise SepsetError(
            f"there is no program `sepset` {f'in {folder}' if folder else 'on the PATH'}; install "
            "Sepset, or set SEPSET_BIN to the folder that holds sepset and sepset-agent"
        )
    return os.path.abspath(found)


def flags(**options: object) -> list[str]:
    """The options that are set, as the program spells them."""
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]


def execute(
    words: list[str], failure: type[SepsetError], environment: dict[str, str] | None = None
) -> str:
    """Returns what a command prints, or raises its message as a `failure`."""
    done = subprocess.run(
        words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode != 0:
        message = _message(done.stderr, done.returncode)
        raise (ImpossibleEvidenceError if IMPOSSIBLE in message else failure)(message)
    return done.stdout.decode()


def _message(stderr: bytes, status: int) -> str:
    text = stderr.decode(errors="replace").strip().removeprefix("sepset: ")
    return text or f"sepset ended with status {status}"


class Cluster:
    """Daemons in a runtime folder of their own, so that no other cluster is mistaken for them.

    The folder's prefix "sepset-" tells the program that a second cluster of one file is meant.
    """

    def __init__(self) -> None:
        self._program = program()
        parent = os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()
        if len(os.fsencode(parent)) > _MAX_PARENT_BYTES or not os.access(parent, os.W_OK):
            parent = "/tmp"
        self.folder = Path(tempfile.mkdtemp(prefix="sepset-", dir=parent)).absolute()
        self._environment = {**os.environ, "XDG_RUNTIME_DIR": str(self.folder)}
        self._keepers: list[subprocess.Popen[bytes]] = []
        self.close = weakref.finalize(self, _stop, os.getpid(), self._keepers, self.folder)

    def up(self, file: Path, threads: int | None) -> dict[str, Any]:
        """Returns what `sepset up --json` prints."""
        self.file = file.absolute()
        keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "sh", self._program, self.file, *flags(threads=threads)],
            env=self._environment,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Interrupting a notebook's cell must not stop the agents.
        )
        self._keepers.append(keeper)
        assert keeper.stdout and keeper.stderr
        if started := keeper.stdout.read():
            return dict(json.loads(started))
        raise InputError(_message(keeper.stderr.read(), 1))

    def command(self, name: str, words: list[str], failure: type[SepsetError]) -> str:
        if not self.close.alive:
            raise SepsetError("the system has been closed")
        return execute([self._program, name, str(self.file), *words], failure, self._environment)


def _stop(owner: int, keepers: list["subprocess.Popen[bytes]"], folder: Path) -> None:
    if os.getpid() != owner:
        return  # A forked child is ending.
    for keeper in keepers:
        keeper.communicate(b"\n")  # A forked child may be holding the input open.
    shutil.rmtree(folder, ignore_errors=True)
