"""Installs the package into new environments, and runs the tutorial in them."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from programs import EXAMPLES, ROOT


def call(*words, **options):
    subprocess.run(list(map(str, words)), check=True, **options)


def wheel(source):
    """Built from the sdist, so that one is tested too."""
    call(sys.executable, "-m", "build", "--outdir", source / "dist", source / "python")
    [built] = (source / "dist").glob("*.whl")
    return built


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]:
        call(*git, *words)
    return f"git+{source.as_uri()}#subdirectory=python"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_tutorial_runs(package, tmp_path):
    source, home = tmp_path / "source", tmp_path / "home"
    shutil.copytree(ROOT / "proto", source / "proto")
    shutil.copytree(ROOT / "python", source / "python", ignore=shutil.ignore_patterns("v1", ".*"))
    shutil.copy(ROOT / "LICENSE", source)
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    call(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", package(source)
    )
    shutil.rmtree(source)
    call(python, "-Ic", "import sepset", cwd=home)

    # Only now may it borrow pgmpy and pyAgrum. Its own packages come first.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(EXAMPLES, home / "examples")
    page = (ROOT / "docs" / "python.md").read_text()
    assert "sepset.start" in page.partition("```pycon")[2]
    (home / "tutorial.txt").write_text(page.replace("```", ""))
    call(python, "-Im", "doctest", "-o", "NORMALIZE_WHITESPACE", "tutorial.txt", cwd=home)
