"""What is a model's own always counts, in quality and in cost. Everything else is unknown."""

import pytest

from tests.support.batches import Builder
from thread_replay.records.base import new_id, now


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def threads(build, count, verdict=None, usd=0.04, **run):
    """Each cost $1 originally."""
    return [build.run(build.task(thread=new_id()), "cheap", verdict, usd, **run) for _ in range(count)]


def compared(build, state):
    build.batch.record.state = state
    result = build.compare()
    return result.models[0], result.recommendation


def advises_a_retry(advice):
    actions = [advice.remedy, *(notice.action for notice in advice.notices)]
    return any(action and action.argument == "retry" for action in actions)


def test_a_providers_errors_are_unknown_and_worth_a_retry(build):
    threads(build, 2, "tie")
    threads(build, 6, state="unknown", failure="provider")
    totals, advice = compared(build, "partial")
    assert (totals.losses, totals.failed, totals.unknown) == (0, 0, 6)
    assert (advice.action, advice.remedy.argument, advice.to_settle) == ("undecided", "retry", None)


def test_a_fault_of_ours_does_not_block_a_switch(build):
    threads(build, 10, state="unknown", failure="machine", started_at=now())
    threads(build, 30, "tie")
    assert compared(build, "partial")[1].action == "switch"


def test_what_an_overflow_spent_counts(build):
    threads(build, 99, "tie")
    threads(build, 1, usd=5, state="failed", failure="context")
    totals, advice = compared(build, "partial")
    assert (totals.losses, totals.replay_usd) == (1, pytest.approx(99 * 0.04 + 5))
    assert advice.saving.share == pytest.approx(1 - (99 * 0.04 + 5) / 100)
    assert not advises_a_retry(advice)


def test_a_failure_counts_in_the_saving_though_the_control_did_not_run_on_its_task(build):
    for number in range(60):
        task = build.task(thread=new_id())
        control = {} if number < 8 else {"state": "skipped", "unneeded": True}
        build.run(task, "today", usd=1, control=True, **control)
        if number == 50:
            build.run(task, "cheap", usd=5, state="failed", failure="context")
        else:
            build.run(task, "cheap", "tie", 0.1)
    saving = build.compare().recommendation.saving
    assert (saving.basis, saving.share) == ("control", pytest.approx(1 - (59 * 0.1 + 5) / 60, abs=1e-4))


@pytest.mark.parametrize("history", [{"usd": None}, {"basis": "shared"}])
def test_a_failure_counts_in_the_saving_though_its_tasks_historical_cost_is_unknown(build, history):
    threads(build, 99, "tie")
    build.run(build.task(thread=new_id(), **history), "cheap", usd=5, state="failed", failure="context", repriced=125)
    assert compared(build, "partial")[1].saving.share == pytest.approx(1 - (99 * 0.04 + 5) / 100)


def test_a_runaway_is_a_loss_with_its_cost(build):
    threads(build, 17, "tie", usd=0.01)
    threads(build, 3, usd=8, state="stopped", failure="runaway", started_at=now())
    totals, advice = compared(build, "capped")
    assert (totals.losses, totals.failed, totals.replay_usd) == (3, 3, pytest.approx(24.17))
    assert (advice.action, advises_a_retry(advice)) == ("keep", False)


@pytest.mark.parametrize("lacking", [{"state": "stopped", "started_at": now()}, {"state": "skipped", "usd": None}])
@pytest.mark.parametrize(("ties", "code"), [(28, "cut_off"), (60, "good_enough")])
def test_runs_without_money_are_left_out_and_block_a_switch_that_they_could_undo(build, lacking, ties, code):
    threads(build, ties, "tie")
    threads(build, 4, **lacking)
    totals, advice = compared(build, "capped")
    assert (totals.losses, totals.paired, advice.code) == (0, ties, code)
    assert advises_a_retry(advice)


@pytest.mark.parametrize(("stopped", "code"), [(15, "cut_off"), (1, "good_enough")])
def test_repeats_without_money_block_a_switch_that_they_could_undo(build, stopped, code):
    for number, first in enumerate(threads(build, 36, "tie")):
        second = {"state": "stopped", "started_at": now()} if number < stopped else {"verdict": "tie"}
        build.run(build.batch.tasks[first.task], "cheap", usd=0.04, **second)
    assert compared(build, "capped")[1].code == code


def test_results_whose_reviews_had_no_money_block_a_switch_too(build):
    threads(build, 28, "tie")
    threads(build, 4, "skipped")
    assert compared(build, "capped")[1].code == "cut_off"


def test_first_tries_still_count_after_a_retry(build):
    threads(build, 24, "tie")
    for spec in threads(build, 12, "win"):
        spec.failed_before = [0.5]
    totals, advice = compared(build, "complete")
    assert (totals.wins, totals.losses, totals.replay_usd) == (0, 12, pytest.approx(36 * 0.04 + 6))
    assert advice.action == "keep"


def test_overflows_mean_keep_and_no_retry_is_advised(build):
    threads(build, 12, "tie")
    threads(build, 6, state="failed", failure="context")
    _, advice = compared(build, "partial")
    assert (advice.action, advises_a_retry(advice)) == ("keep", False)
