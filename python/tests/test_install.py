"""Installs the package from a git URL into new environments. deploy/smoke-test tries the wheel."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from programs import BIN, EXAMPLES, ROOT


def call(*words, **options):
    return subprocess.run(list(map(str, words)), check=True, **options)


@pytest.fixture
def source(tmp_path):
    """A repository of the checkout's files as they are now."""
    folder = tmp_path / "source"
    unwanted = shutil.ignore_patterns(".*", "build", "build-*", "dist", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=unwanted)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]:
        call(*git, *words, stdout=subprocess.DEVNULL)
    return folder


def install(home, package, **variables):
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    words = ["-m", "pip", "--python", python, "install", "--quiet", "--no-compile", package]
    call(sys.executable, *words, env=os.environ | variables)
    return python


def git_url(source):
    return f"git+{source.as_uri()}#subdirectory=python"


def sdist(source):
    call(sys.executable, "-m", "build", "--sdist", "--outdir", source / "dist", source / "python")
    [built] = (source / "dist").iterdir()
    return built


def test_the_tutorial_runs_with_nothing_on_the_path(source, tmp_path):
    home = tmp_path / "home"
    # With the options of this checkout's build, ccache has most of the work done.
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    [werror] = re.findall(r"^SEPSET_WERROR:BOOL=(.*)", cache, re.MULTILINE)
    python = install(home, git_url(source), CMAKE_ARGS=f"-DSEPSET_WERROR={werror}")
    shutil.rmtree(source)
    bare = {"cwd": home, "env": {"PATH": ""}}
    call(python, "-Ic", "import sepset._native", **bare)
    assert b"serve" in call(home / "bin/sepset-agent", "--help", capture_output=True, **bare).stdout

    # Only now may it borrow pgmpy and pyAgrum. Its own packages come first.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(EXAMPLES, home / "examples")
    page = (ROOT / "docs" / "python.md").read_text()
    assert "sepset.load" in page.partition("```pycon")[2]
    (home / "tutorial.txt").write_text(page.replace("```", ""))
    call(python, "-Im", "doctest", "-o", "NORMALIZE_WHITESPACE", "tutorial.txt", **bare)


@pytest.mark.parametrize("package", [git_url, sdist])
def test_without_a_compiler_it_still_connects(package, source, circuit, tmp_path):
    python = install(tmp_path / "home", package(source), CC="absent", CXX="absent")
    script = """
import sys, sepset
with sepset.connect(sys.argv[1]) as agent:
    agent.observe(HALF="High")
    print(agent.query()["Half"].idxmax())
try:
    sepset.load("pump.bif")
except sepset.SepsetError as error:
    print(error)
"""
    address = circuit["adder"]._channel.address
    printed = call(python, "-Ic", script, address, capture_output=True, text=True).stdout
    assert printed.startswith("high\nthis installation of sepset can only connect")
