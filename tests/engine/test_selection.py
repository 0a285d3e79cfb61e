"""The real queue, with a mode that says what is still worth running."""

import threading

import anyio
import pytest

from tests.engine.test_queue import plan_of
from thread_replay.agents.protocol import Used
from thread_replay.engine.queue import Queue
from thread_replay.engine.scheduler import Hooks, Selection
from thread_replay.records.caller import Caller
from thread_replay.records.tokens import Tokens
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store

pytestmark = pytest.mark.anyio


async def spend_a_dollar(job):
    await anyio.lowlevel.checkpoint()
    if job.spec.model:
        job.observe(Used(Tokens(output=1000)))


async def run_batch(folder, plan, select=None, perform=spend_a_dollar):
    """The batch as it is stored once it has ended."""

    async def finish(batch):
        return batch.record.state

    store = Store(folder)
    batch = store.lay_out_batch("key", plan, None)
    caller = Caller(env={}, folder=folder, home=folder, config_file=folder / "config.toml")
    with anyio.fail_after(120):
        async with anyio.create_task_group() as tasks:
            Queue(store, tasks).submit(batch, Hooks(perform, finish, finish, select), caller, Settings())
    return Batch.read(store.find_batch(batch.id), folder)


def of_tasks(batch, *tasks):
    return [spec.id for spec in batch.plan.runs if spec.task in tasks]


def made(batch):
    return {spec.task for spec, run in batch.each() if run.started_at}


async def test_runs_that_were_never_selected_end_unneeded_and_the_batch_is_complete(tmp_path):
    def one_task_at_a_time(batch):
        assert threading.current_thread() is not threading.main_thread()
        reviewed = sum(run.ended for _, run in batch.each(role="review"))
        return Selection(of_tasks(batch, str(reviewed)) if reviewed < 2 else ())

    batch = await run_batch(tmp_path, plan_of([(1, 1)] * 5, 100), one_task_at_a_time)

    assert (batch.record.state, made(batch)) == ("complete", {"0", "1"})
    assert {(batch.runs[run].state, batch.runs[run].unneeded) for run in of_tasks(batch, "2", "3", "4")} == {
        ("skipped", True)
    }


async def test_no_run_starts_before_the_mode_has_seen_the_latest_result(tmp_path):
    def stop_after_one_result(batch):
        if any(run.state == "done" for run in batch.runs.values()):
            return Selection(unneeded=dict.fromkeys(batch.runs, "One is enough."))
        return Selection(batch.runs)

    batch = await run_batch(tmp_path, plan_of([(1, 1)] * 4, 9), stop_after_one_result)  # one at a time, by the cap

    assert [run.error for run in batch.runs.values()] == [None] + ["One is enough."] * 11


async def test_no_money_is_set_aside_for_runs_that_only_wait(tmp_path):
    def the_last_task_and_a_review_that_cannot_start(batch):
        return Selection([*of_tasks(batch, "2"), of_tasks(batch, "0")[-1]])

    plan = plan_of([(50, 50), (50, 50), (1, 1)], 3)
    batch = await run_batch(tmp_path, plan, the_last_task_and_a_review_that_cannot_start)

    assert (batch.record.state, made(batch)) == ("complete", {"2"})


async def test_a_selected_run_that_the_cap_cannot_pay_for_is_missing(tmp_path):
    batch = await run_batch(tmp_path, plan_of([(50, 1)], 3), lambda batch: Selection(batch.runs))

    assert batch.record.state == "capped"
    assert not batch.runs[batch.plan.work[0].id].unneeded


async def test_a_mode_that_cannot_answer_leaves_the_rest_for_a_retry(tmp_path):
    batch = await run_batch(tmp_path, plan_of([(1, 1)], 100), lambda batch: 1 / 0)

    assert (batch.record.state, made(batch)) == ("partial", set())
    assert not any(run.unneeded for run in batch.runs.values())
