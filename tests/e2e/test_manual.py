"""The manual's links lead somewhere, and its examples run."""

import re
import shutil

import pytest
from programs import EXAMPLES, ROOT, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("README.md", "sound_gate"),
        ("docs/commands.md", "carry"),
        ("docs/sensing.md", "vehicle"),
        ("docs/tools.md", "P(faulty)"),
    ],
)
def test_commands_on_the_examples_run(page, shown, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert shown in "".join(shell(block, tmp_path) for block in blocks if "examples/" in block)
