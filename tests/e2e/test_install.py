"""What `cmake --install` installs. deploy/smoke-test tries the package, in a clean container."""

import os
import shutil
import subprocess

import pytest
from programs import BIN, EXAMPLES, ROOT, execute, line, probabilities, sepset


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


def test_an_installation_runs_its_own_example(prefix):
    words = ["circuit/system.yaml", "--observe", "sound=low", "--json"]
    found = execute(prefix / "bin/sepset", "run", *words, cwd=prefix / "share/sepset/examples")
    due = sepset("run", *words, "--in-process", cwd=EXAMPLES)
    assert probabilities(line(found)) == pytest.approx(probabilities(line(due)))


@pytest.mark.parametrize("program", ["sepset", "sepset-agent"])
def test_no_library_is_sought_in_the_checkout(prefix, program):
    section = subprocess.check_output(["readelf", "--dynamic", prefix / "bin" / program], text=True)
    assert "NEEDED" in section and str(ROOT) not in section


def test_the_installed_protos_compile(prefix):
    folder = prefix / "share/sepset/proto"
    services = [f"sepset/v1/{name}.proto" for name in ("owner", "control", "peer")]
    subprocess.run(["protoc", "-I", folder, "-o", os.devnull, *services], check=True)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_unit_is_valid_and_hardened(prefix, tmp_path):
    unit = prefix / "lib/systemd/system/sepset-agent.service"
    # systemd would look for the program in the system's folders.
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    verified = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    # In tenths, on a scale on which an unconfined service has 9.6.
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=15", unit], check=True
    )


def test_the_manuals_program_finds_the_package_and_the_faulty_gate(prefix, tmp_path):
    source = shutil.copytree(EXAMPLES / "library", tmp_path / "source")
    manual = (ROOT / "docs" / "library.md").read_text()
    for name in "diagnose.cc", "CMakeLists.txt":
        assert (source / name).read_text() in manual
    build = tmp_path / "build"
    configure = ["-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run(["cmake", *configure], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    printed = execute(
        build / "diagnose", prefix / "share/sepset/examples/circuit/system.yaml"
    ).stdout
    assert printed.startswith("carry_gate 0.918") and printed in manual


def test_the_public_headers_need_no_rpc_library(prefix):
    headers = list((prefix / "include/sepset").iterdir())
    words = ["c++", "-std=c++20", "-M", "-I", prefix / "include", "-x", "c++", *headers]
    included = subprocess.check_output(words, text=True)
    assert "statusor.h" in included and "grpc" not in included and "protobuf" not in included
