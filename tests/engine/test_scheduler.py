"""Whatever happens and in whatever order, runs start once, in a legal state, and the batch ends."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.engine.batch import Batch
from thread_replay.engine.context import BatchContext
from thread_replay.engine.job import Job
from thread_replay.engine.scheduler import BatchScheduler, outcome
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import BatchRecord
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Estimate

MODEL = ModelChoice(name="model", effort="low")
amounts = st.integers(1, 20)


def scheduler_of(estimates, cap):
    """For each task a run, then its free check, then its review."""
    runs = []
    for task, (work_usd, review_usd) in enumerate(estimates):
        work = RunSpec(kind="task", task=str(task), model=MODEL, estimate=Estimate(usd=work_usd))
        check = RunSpec(kind="test", role="check", task=str(task), after=[work.id])
        review = work.model_copy(update={"id": f"review{task}", "role": "review", "after": [work.id, check.id]})
        review.estimate = Estimate(usd=review_usd)
        runs += [work, check, review]
    tasks = [Task(id=str(number), title="") for number in range(len(estimates))]
    limits = {"cap_usd": cap, "run_seconds": 1, "allowance_share": 0.8}
    plan = Plan(mode="replay", title="", tasks=tasks, runs=runs, prices={}, accounts=[], **limits)
    batch = Batch(BatchRecord(id="b", key="k", mode="replay", title="", cap_usd=cap), plan, Path("unused"))
    return BatchScheduler(BatchContext(batch, None, None, None), None)


@pytest.mark.anyio
@given(
    estimates=st.lists(st.tuples(amounts, amounts), min_size=1, max_size=6),
    cap=st.integers(1, 200),
    chance=st.randoms(use_true_random=True),
)
async def test_state_changes(estimates, cap, chance):
    scheduler = scheduler_of(estimates, cap)
    batch, started = scheduler.batch, []
    while True:
        while spec := scheduler.next_run():
            assert batch.runs[spec.id].state == "pending"
            assert all(batch.runs[other].ended for other in spec.after)
            assert not (spec.model and scheduler.closed)
            assert not spec.model or batch.spent_usd + spec.estimate.usd <= cap
            del scheduler.waiting[spec.id]
            scheduler.jobs[spec.id] = Job(scheduler.context, spec, None)
            batch.runs[spec.id].state = "running"
            started.append(spec)
        if scheduler.is_over:
            break
        job = chance.choice(list(scheduler.jobs.values()))  # with no job, nothing would ever happen again
        event = chance.choice(["done"] * 12 + ["spend"] * 8 + ["failed", "allowance", "abort"])
        if job.scope.cancel_called or event in ("done", "failed"):
            job.run.state = "stopped" if job.scope.cancel_called else event
            del scheduler.jobs[job.spec.id]
        elif event == "spend" and job.spending:
            job.run.spend.reported_usd += chance.randint(1, 20)
            scheduler.enforce_cap()
            assert batch.spent_usd < cap or all(
                each.scope.cancel_called for each in scheduler.jobs.values() if each.spending
            )
        elif event == "allowance":
            scheduler.enforce_allowance(0.9)
        elif event == "abort":
            scheduler.abort("stopped", None, "told to")

    assert all(run.ended and (run.state in ("done", "failed") or run.error) for run in batch.runs.values())
    work = [spec for spec in started if spec.role == "work"]
    assert work == batch.plan.work[: len(work)]
    if any(run.state == "skipped" for run in batch.runs.values()):
        assert scheduler.end_state in ("capped", "stopped")
    elif all(run.state == "done" for run in batch.runs.values()):
        assert outcome(batch) == "complete"
