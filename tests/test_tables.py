"""The explicit tables agree with one another, so nothing is added to one and forgotten in the next."""

from thread_replay.api import OPERATIONS
from thread_replay.cli import app
from thread_replay.controller.dispatch import HANDLERS
from thread_replay.modes import MODES
from thread_replay.web.reports import REPORTS


def test_every_operation_has_a_handler():
    assert HANDLERS.keys() == OPERATIONS.keys()


def test_every_tool_has_a_verb():
    verbs = {command.name for command in app.registered_commands}
    assert {operation.name for operation in OPERATIONS.values() if operation.tool} <= verbs


def test_every_mode_has_a_report():
    assert REPORTS.keys() == MODES.keys()
