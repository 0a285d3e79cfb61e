"""Any sequence of state changes is either refused or leaves a run's times in order."""

from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.engine.states import Progress, advanced, move, natural_end
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run, RunState

OPEN = ("pending", "running")


@given(st.lists(st.sampled_from(get_args(RunState)), max_size=30))
def test_only_a_running_run_has_a_result_and_an_ended_one_can_only_be_queued_again(states):
    old, first_start = Progress("pending"), None
    for second, state in enumerate(states):
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=second)
        has_not_run = old.state != "running" and state in ("done", "failed", "unknown")
        if has_not_run or state == old.state or (old.state in OPEN) == (state == "pending"):
            with pytest.raises(ValueError, match="cannot become"):
                advanced(old, Progress(state), at)
            continue
        new = advanced(old, Progress(state, f"why {second}"), at)
        first_start = first_start or (at if state == "running" else None)
        assert (new.state, new.error, new.started_at) == (state, f"why {second}", first_start)
        assert new.ended_at in (None, at)
        assert not new.ended_at or (state not in OPEN and new.started_at < new.ended_at)
        assert new.ended_at or state not in ("done", "failed")
        old = new


@pytest.mark.parametrize(("states", "end"), [(["skipped"], "partial"), (["running", "skipped"], "complete")])
def test_a_review_that_never_started_is_missing_unlike_one_with_nothing_to_judge(states, end):
    spec, run = RunSpec(kind="blind_review", role="review", task="t"), Run(id="r")
    for state in states:
        move(run, Progress(state))
    assert natural_end([(spec, run)]) == end
