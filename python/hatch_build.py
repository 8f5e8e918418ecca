"""Adds to the wheel the generated messages and, where they can be built, the library and programs.

SEPSET_CLIENT_ONLY=1 leaves out the library and programs, and 0 insists on them. SEPSET_BUILD names
a CMake build folder to use as it is configured, and CMAKE_ARGS adds options to a new one.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = "sepset", "sepset-agent"


class BuildSepset(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # An sdist carries what a checkout has one folder up, apart from the C++ source.
        top = root if (root / "PKG-INFO").exists() else root.parent
        protos = sorted((top / "proto").glob("sepset/v1/*.proto"))
        if self.target_name == "sdist":
            for path in [*protos, top / "LICENSE"]:
                build_data["force_include"][str(path)] = str(path.relative_to(top))
            return

        build_data["extra_metadata"][str(top / "LICENSE")] = "LICENSE"
        self.generate_messages(top, protos, build_data)
        self.scratch = tempfile.TemporaryDirectory()  # It goes when the build has ended.
        if build := self.configure(top):
            self.add_library(build, build_data)

    def generate_messages(self, top: Path, protos: list[Path], build_data: dict[str, Any]) -> None:
        source = Path(self.root, "src")
        package = source / "sepset" / "v1"
        shutil.rmtree(package, ignore_errors=True)
        outputs = [f"--{kind}_out={source}" for kind in ("python", "pyi", "grpc_python")]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{top / 'proto'}"]
        subprocess.run([*protoc, *outputs, *protos], check=True)
        (package / "__init__.py").write_text('"""The messages of Sepset\'s services."""\n')

        header = (package / "types_pb2.py").read_text()
        [oldest] = re.findall(r"Protobuf Python Version: (\S+)", header)
        build_data["dependencies"] += [
            f"protobuf>={oldest}",
            f"grpcio>={metadata.version('grpcio-tools')}",
        ]

    def configure(self, top: Path) -> Path | None:
        """The build folder, unless the package is to be the client alone."""
        client_only = os.environ.get("SEPSET_CLIENT_ONLY")
        if client_only == "1":
            return None
        if given := os.environ.get("SEPSET_BUILD"):
            return Path(given)
        build = top / "build-python"
        options = {"TESTS": "OFF", "BENCHMARKS": "OFF", "PYTHON": "ON"}
        words = [f"-DSEPSET_{name}={value}" for name, value in options.items()]
        words += [
            f"-DPython_EXECUTABLE={sys.executable}",
            *shlex.split(os.getenv("CMAKE_ARGS", "")),
        ]
        try:
            subprocess.run(
                ["cmake", "--fresh", "--preset", "release", "-B", build, *words],
                cwd=top,
                check=True,
            )
        except (FileNotFoundError, subprocess.CalledProcessError):
            if client_only == "0":
                raise
            self.app.display_warning(
                "Sepset's library cannot be built here; this is the client alone."
            )
            return None
        return build

    def add_library(self, build: Path, build_data: dict[str, Any]) -> None:
        staged = Path(self.scratch.name, "sepset")
        # Each compiler takes up to a gigabyte, so there are no more of them than cores.
        targets = ["--target", "sepset", "sepset_native", "--parallel", str(os.cpu_count())]
        subprocess.run(["cmake", "--build", build, *targets], check=True)
        install = ["--install", str(build), "--component", "python", "--strip"]
        subprocess.run(["cmake", *install, "--prefix", staged], check=True)
        build_data["force_include"][str(staged)] = "sepset"
        for name in PROGRAMS:
            launcher = shutil.copy(
                Path(self.root, "launcher"), Path(self.scratch.name, f"{name}.py")
            )
            build_data["shared_scripts"][str(launcher)] = name
        build_data["dependencies"].append("nanobind-backend>=1.0")
        build_data["pure_python"] = False
        build_data["tag"] = "cp310-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
