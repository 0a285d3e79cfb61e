"""The explicit tables agree with one another, so nothing is added to one and forgotten in the next."""

import subprocess
import sys
from pathlib import Path

from thread_replay.api import OPERATIONS
from thread_replay.cli import app
from thread_replay.controller.dispatch import HANDLERS
from thread_replay.controller.modes import MODES
from thread_replay.mcp_server import LISTING
from thread_replay.reports.registry import REPORTS


def test_every_operation_has_a_handler():
    assert HANDLERS.keys() == OPERATIONS.keys()


def test_every_tool_has_a_verb():
    verbs = {command.name for command in app.registered_commands}
    assert {operation.name for operation in OPERATIONS.values() if operation.tool} <= verbs


def test_the_listed_tools_are_those_of_the_operations():
    listed = subprocess.check_output([sys.executable, Path(__file__).parents[1] / "scripts/list_tools.py"])
    assert LISTING.read_bytes().splitlines() == listed.splitlines(), f"Run: python scripts/list_tools.py > {LISTING}"


def test_every_mode_has_a_report():
    assert REPORTS.keys() == MODES.keys()
