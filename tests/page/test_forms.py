"""What the page's draft asks the operations for."""

from datetime import timedelta
from pathlib import Path

import pytest

from thread_replay.api.previews import ReplayRequest
from thread_replay.controller.passes import Passes
from thread_replay.page.forms import Mistake, ReplayForm, parse_cap
from thread_replay.page.rendering import folder_labels
from thread_replay.records.caller import Caller

EDITS = {"a": {"setup": " make ", "include": ".env, ,b c", "chunked": "yes", "split_after": ["10", "2"]}}


def test_a_setup_command_is_never_an_argument():
    form = ReplayForm(threads=["a"], edits=EDITS)

    request = ReplayRequest.model_validate(form.arguments() | {"overrides": form.overrides({})})

    assert form.setup == {"a": "make"}
    assert "make" not in request.model_dump_json()
    assert (request.overrides["a"].include, request.split_after) == ([".env", "b c"], [2, 10])


def test_edits_count_only_while_they_apply():
    assert ReplayForm(threads=["a", "b"], edits=EDITS).split_after == []
    assert ReplayForm(threads=["a"], edits={"a": EDITS["a"] | {"chunked": ""}}).split_after == []
    deselected = ReplayForm(threads=["b"], edits=EDITS)
    assert (deselected.setup, deselected.overrides({})) == ({}, {})


@pytest.mark.parametrize("edited", [{"1": "Two!"}, {"0": None, "1": "Two!"}, {"0": "One", "1": "Two!"}])
def test_edited_prompts_are_laid_over_those_that_the_thread_has_now(edited):
    form = ReplayForm(threads=["a"], edits={"a": {"prompts": edited}})

    assert form.overrides({"a": ["One", "Two", "Three"]}) == {"a": {"prompts": ["One", "Two!", "Three"]}}
    assert form.overrides({"a": ["One", "Two!"]}) == {}


@pytest.mark.parametrize(
    ("typed", "usd"),
    {
        "1,50": 1.5,
        " $ 3 ": 3,
        "2.5 USD": 2.5,
        ",5": 0.5,
        "0,125": 0.125,
        "1,500.25": 1500.25,
        "1.500,25": 1500.25,
        "": None,
    }.items(),
)
def test_a_cap_is_read_as_people_type_it(typed, usd):
    assert parse_cap(typed) == usd


@pytest.mark.parametrize("typed", ["1,500", "0", "-1", "lots", "nan", "1e400", "1,2,3", "5 €"])
def test_a_doubtful_cap_is_never_guessed(typed):
    with pytest.raises(Mistake, match=r"could mean \$1.50 or \$1500" if typed == "1,500" else "not an amount"):
        parse_cap(typed)


def test_folders_of_one_name_get_distinct_labels():
    folders = ["/a/work/tally", "/b/work/tally", "/a/play/tally", "/a/shop", "/tally"]

    assert list(folder_labels(folders).values()) == ["a/work/tally", "b/work/tally", "play/tally", "shop", "/tally"]


def test_a_launch_code_expires_and_is_no_token():
    caller = Caller(env={}, folder=Path("/"), home=Path("/"), config_file=Path("/config.toml"))
    fresh, stale = Passes(), Passes(code_life=timedelta(0))
    code = fresh.new_code(caller)

    assert stale.trade(stale.new_code(caller)) is None
    assert fresh.caller(code) is None
    assert fresh.caller(fresh.trade(code)) is caller


def test_threads_and_turns_are_never_mixed():
    assert ReplayForm(threads=["a:2", "b:1"]).arguments()["turns"] == ["a:2", "b:1"]
    with pytest.raises(Mistake, match="not both"):
        ReplayForm(threads=["a:2", "b"]).arguments()
