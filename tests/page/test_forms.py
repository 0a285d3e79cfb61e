"""What the page's draft asks the operations for."""

from datetime import timedelta
from pathlib import Path

from thread_replay.api.previews import ReplayRequest
from thread_replay.controller.page.passes import Passes
from thread_replay.records.caller import Caller
from thread_replay.web.page.forms import ReplayForm

EDITS = {"a": {"setup": " make ", "include": ".env, ,b c", "chunked": "yes", "split_after": ["10", "2"]}}


def test_a_setup_command_is_never_an_argument():
    form = ReplayForm(threads=["a"], edits=EDITS)

    request = ReplayRequest.model_validate(form.arguments())

    assert form.setup == {"a": "make"}
    assert "make" not in request.model_dump_json()
    assert (request.overrides["a"].include, request.split_after) == ([".env", "b c"], [2, 10])


def test_edits_count_only_while_they_apply():
    assert ReplayForm(threads=["a", "b"], edits=EDITS).split_after == []
    assert ReplayForm(threads=["a"], edits={"a": EDITS["a"] | {"chunked": ""}}).split_after == []
    deselected = ReplayForm(threads=["b"], edits=EDITS)
    assert (deselected.setup, deselected.arguments().get("overrides")) == ({}, None)


def test_a_launch_code_expires_and_is_no_token():
    caller = Caller(env={}, folder=Path("/"), home=Path("/"), config_file=Path("/config.toml"))
    fresh, stale = Passes(), Passes(code_life=timedelta(0))
    code = fresh.new_code(caller)

    assert stale.trade(stale.new_code(caller)) is None
    assert fresh.caller(code) is None
    assert fresh.caller(fresh.trade(code)) is caller
