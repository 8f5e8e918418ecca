"""Generates `sepset.v1` from the .proto files that the programs are built from."""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # An sdist carries what a checkout has one folder up.
        top = root if (root / "PKG-INFO").exists() else root.parent
        protos = sorted((top / "proto").glob("sepset/v1/*.proto"))
        if self.target_name == "sdist":
            for path in [*protos, top / "LICENSE"]:
                build_data["force_include"][str(path)] = str(path.relative_to(top))
            return

        package = root / "src" / "sepset" / "v1"
        shutil.rmtree(package, ignore_errors=True)
        outputs = [f"--{kind}_out={root / 'src'}" for kind in ("python", "pyi", "grpc_python")]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{top / 'proto'}"]
        subprocess.run([*protoc, *outputs, *protos], check=True)
        (package / "__init__.py").write_text('"""The messages of Sepset\'s services."""\n')

        header = (package / "types_pb2.py").read_text()
        [oldest] = re.findall(r"Protobuf Python Version: (\S+)", header)
        build_data["dependencies"] += [
            f"protobuf>={oldest}",
            f"grpcio>={metadata.version('grpcio-tools')}",
        ]
        build_data["extra_metadata"][str(top / "LICENSE")] = "LICENSE"
