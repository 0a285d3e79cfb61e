"""The report of a rehearsal."""

from markupsafe import Markup

from thread_replay.replay.rehearsal import rehearsals
from thread_replay.reports.rendering import render
from thread_replay.storage.batch import Batch


def overview(batch: Batch) -> Markup:
    results = [each.result for each in rehearsals(batch)]
    return render("reports/rehearsal.html", results=results, tasks=batch.tasks, ended=batch.ended)


def detail(batch: Batch, task_id: str) -> Markup:
    found = next(iter(rehearsals(batch, task_id)), None)
    return render("reports/rehearsal_task.html", task=batch.tasks[task_id], found=found)


def rows(batch: Batch) -> list[dict[str, object]]:
    return [{"title": batch.tasks[each.result.task].title, **each.result.model_dump()} for each in rehearsals(batch)]
