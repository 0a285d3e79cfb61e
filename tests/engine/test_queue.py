"""The real queue, with a mode whose runs do as they are told: whatever happens, runs start once and batches end."""

import tempfile
import time
from pathlib import Path

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thread_replay.agents.protocol import Allowance, Used
from thread_replay.engine import limits
from thread_replay.engine.queue import Queue
from thread_replay.engine.scheduler import CONCURRENCY, Hooks
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Estimate, Price
from thread_replay.settings import Settings
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store

MODEL = ModelChoice(name="model", effort="low")
PRICE = Price(input=0, output=1e3)  # a large request costs $5
EVENTS = ["done"] * 16 + ["spend"] * 8 + ["skip", "model", "disk", "login", "allowance", "stop one", "stop all"]
amounts = st.integers(1, 20)


def plan_of(estimates, cap):
    """For each task a run, then its free tests, then its review."""
    runs = []
    for task, (work_usd, review_usd) in enumerate(estimates):
        work = RunSpec(kind="task", task=str(task), model=MODEL, estimate=Estimate(usd=work_usd))
        tests = RunSpec(kind="tests", role="tests", task=str(task), after=[work.id])
        review = RunSpec(kind="review", role="review", task=str(task), model=MODEL, after=[work.id, tests.id])
        review.estimate = Estimate(usd=review_usd)
        runs += [work, tests, review]
    tasks = [Task(id=str(number), title="") for number in range(len(estimates))]
    bounds = {"cap_usd": cap, "run_seconds": 1, "allowance_share": 0.8, "prices": {"model": PRICE}}
    return Plan(mode="replay", title="", tasks=tasks, runs=runs, accounts=[], **bounds)


class Puppets:
    """A mode whose runs wait to be told how they end."""

    def __init__(self):
        self.started, self.wrongly_started, self.active = [], [], {}
        self.hooks = Hooks(self.perform, self.finish, self.finish)

    async def perform(self, job):
        batch, spec = job.batch, job.spec
        self.started.append(spec)
        too_dear = spec.model and batch.spent_usd + spec.estimate.usd > batch.plan.cap_usd
        if too_dear or not all(batch.runs[other].ended for other in spec.after):
            self.wrongly_started.append(spec)
        send, receive = anyio.create_memory_object_stream(1)
        self.active[spec.id] = job, send
        with send, receive:
            try:
                ending = await receive.receive()
            finally:
                del self.active[spec.id]
        if ending == "skip":
            job.skip("There is nothing to do.")
        elif ending != "done":
            raise RunFailed(ending, "It went wrong.")

    async def finish(self, batch):
        return batch.record.state


@pytest.mark.anyio
@settings(max_examples=40)
@given(
    estimates=st.lists(st.tuples(amounts, amounts), min_size=1, max_size=10),
    cap=st.integers(1, 400),
    chance=st.randoms(use_true_random=True),
)
async def test_whatever_happens(estimates, cap, chance):
    with tempfile.TemporaryDirectory() as folder:
        store, mode = Store(Path(folder)), Puppets()
        batch = store.lay_out_batch("key", plan_of(estimates, cap), None)
        caller = Caller(env={}, folder=folder, home=folder, config_file=Path(folder, "config.toml"))
        with anyio.fail_after(60):  # a queue that is stuck never ends its batch
            async with anyio.create_task_group() as tasks:
                queue = Queue(store, tasks)
                queue.submit(batch, mode.hooks, caller, Settings())
                await meddle(queue, batch, mode, chance)
        stored = Batch.read(store.find_batch(batch.id), store.folder)

    assert (stored.record, stored.runs) == (batch.record, batch.runs)
    assert all(run.ended and (run.state == "done") != bool(run.error) for run in batch.runs.values())
    assert not mode.wrongly_started
    assert sorted(spec.id for spec in mode.started) == sorted(run.id for run in batch.runs.values() if run.started_at)
    work = [spec for spec in mode.started if spec.role == "work"]
    assert (
        work
        == [spec for spec in batch.plan.work if batch.runs[spec.id].state != "stopped" or spec in work][: len(work)]
    )
    if all(run.state == "done" for run in batch.runs.values()):
        assert batch.record.state == "complete"
    elif any(run.state != "done" for _, run in batch.each(role="work")):
        assert batch.record.state in ("partial", "capped", "stopped")


@pytest.mark.anyio
async def test_the_time_for_which_the_controller_is_suspended_is_not_a_runs_own(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TICK_SECONDS", 0.01)
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.1)
    batch = Store(tmp_path).lay_out_batch("key", plan_of([(1, 1)], 10), None)
    limit = limits.RunLimit(batch, batch.plan.runs[0], lambda: None)

    with limit.stalls_uncounted(), anyio.move_on_after(60) as time_limit:
        limit.time_limits.append(time_limit)
        deadline = time_limit.deadline
        time.sleep(0.3)
        await anyio.sleep(0.05)

    assert time_limit.deadline - deadline == pytest.approx(limit.paused_seconds)
    assert limit.paused_seconds > 0.25


async def meddle(queue, batch, mode, chance):
    scheduler = queue.schedulers[batch.id]
    while scheduler.jobs:
        await anyio.lowlevel.checkpoint()
        if len(mode.active) < len(scheduler.jobs) or any(job.stop_reason for job in scheduler.jobs.values()):
            continue
        assert len(mode.active) <= CONCURRENCY
        if not mode.active:
            break
        (job, tell), event = chance.choice(list(mode.active.values())), chance.choice(EVENTS)
        if event == "spend" and job.spec.model:
            was_at_cap = batch.left_usd <= 0
            job.observe(Used(Tokens(output=chance.randint(1, 20) * 1000)))
            paying = [each for each in scheduler.jobs.values() if each.spec.model]
            assert sum(each.limit.left_usd() for each in paying) <= max(batch.left_usd, 0) + 1e-6
            assert not was_at_cap or all(each.stop_reason for each in paying)
        elif event == "allowance" and job.spec.model:
            job.observe(Allowance(0.9))
            assert not any(spec.model for spec in scheduler.waiting.values())
        elif event.startswith("stop"):
            queue.stop(scheduler, chance.choice(list(batch.runs)) if event == "stop one" else None)
        elif event not in ("spend", "allowance"):
            tell.send_nowait(event)
            while not job.run.ended:
                await anyio.lowlevel.checkpoint()
