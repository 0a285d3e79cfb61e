"""What a rehearsal found."""

from anyio import to_thread

from thread_replay.api.comparisons import CompareRequest, RehearsalComparison, TaskSummary
from thread_replay.api.rehearsals import Rehearsed
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.replay.rehearsal.perform import OUTPUT, Rehearsal, mend_the_setup
from thread_replay.storage.batch import Batch


async def compare(batch: Batch, request: CompareRequest) -> RehearsalComparison:
    task = batch.find_task(request.task) if request.task else None
    found = [each.result for each in await to_thread.run_sync(rehearsals, batch, task)]
    if not batch.ended:
        next_step = "Tasks appear here as they are done. Wait with status."
    elif all(each.works for each in found):
        next_step = f"It works. After the user's yes to its cap, start the preview's key {batch.plan.details['key']}."
    else:
        next_step = "Give the user each problem with its remedy. After a change, preview and rehearse again."
    tasks = [TaskSummary.of(batch.tasks[each.task]) for each in found]
    return RehearsalComparison(
        batch=batch.id, state=batch.record.state, rehearsal=found, tasks=tasks, next_step=next_step
    )


def rehearsals(batch: Batch, task: str | None = None) -> list[Rehearsal]:
    """Of the tasks whose runs have ended. It reads files."""
    ended = ((spec, run) for spec, run in batch.each(task=task) if run.ended)
    return [batch.output(run.id, OUTPUT, Rehearsal) or _cut_short(batch.tasks[spec.task], run) for spec, run in ended]


def _cut_short(task: Task, run: Run) -> Rehearsal:
    remedies = {"setup": mend_the_setup(task), "sandbox": "Run `thread-replay doctor`."}
    remedy = remedies.get(run.failure or "", "Rehearse it again.")
    return Rehearsal(result=Rehearsed(task=task.id, works=False, problem=run.error, remedy=remedy))
