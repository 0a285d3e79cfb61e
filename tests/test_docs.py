"""The manual keeps up with the product."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from thread_replay.api import OPERATIONS
from thread_replay.cli import app
from thread_replay.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/thread_replay"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_page_of_commands_is_current():
    script = [sys.executable, ROOT / "scripts/list_commands.py"]
    page = subprocess.run(script, capture_output=True, text=True, check=True).stdout

    assert page == (ROOT / "docs/commands.md").read_text(), "run: python scripts/list_commands.py > docs/commands.md"
    assert all(f"`{each.tool}`" in page for each in OPERATIONS.values() if each.tool)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_options_and_source_files_that_are_named_exist(page):
    commands = typer.main.get_command(app).commands.values()
    options = {"--help", "--version", *(name for each in commands for option in each.params for name in option.opts)}
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL))
    ours = (span for span in spans if span.startswith(("--", "thread-replay ")))
    paths = (span for span in spans if re.fullmatch(r"\w+/[\w/]+\.(py|html)", span) and span != "reader/transcripts.py")

    assert {option for span in ours for option in re.findall(r"--[a-z-]+", span)} <= options
    assert [path for path in paths if not ((ROOT / path).exists() or (SOURCE / path).exists())] == []


def test_the_example_settings_load_and_state_the_defaults(tmp_path):
    (tmp_path / "config.toml").write_text(example("reference.md", "toml"))

    changed = load_settings(tmp_path / "config.toml").model_dump(exclude_defaults=True)

    assert changed.keys() == {"approve_above_usd", "reviewer", "deny", "readable", "prices", "repos"}
    assert all(name in (ROOT / "docs/reference.md").read_text() for name in Settings.model_fields)


def test_the_python_example_runs(world):
    program = example("reference.md", "python")
    done = subprocess.run([sys.executable, "-c", program], env=world.env, capture_output=True, text=True, check=True)
    assert "add clamp" in done.stdout
