"""The manual keeps up with the product."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from thread_replay.api import OPERATIONS
from thread_replay.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert page.name in (ROOT / "README.md").read_text() or page.name == "README.md"


def test_every_tool_is_listed_with_its_command():
    listed = re.findall(r"^\| `(setup_\w+)` \| `([\w-]+)`", (ROOT / "docs/tools.md").read_text(), re.MULTILINE)
    assert dict(listed) == {each.tool: each.name for each in OPERATIONS.values() if each.tool}


def test_the_example_settings_load_and_state_the_defaults(tmp_path):
    (tmp_path / "config.toml").write_text(example("settings.md", "toml"))

    changed = load_settings(tmp_path / "config.toml").model_dump(exclude_defaults=True)

    assert changed.keys() == {"approve_above_usd", "reviewer", "deny", "readable", "prices", "repos"}
    assert all(name in (ROOT / "docs/settings.md").read_text() for name in Settings.model_fields)


def test_the_python_example_runs(world):
    program = example("tools.md", "python").replace("parser", "clamp")
    done = subprocess.run([sys.executable, "-c", program], env=world.env, capture_output=True, text=True, check=True)
    assert "add clamp" in done.stdout
