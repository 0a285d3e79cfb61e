"""The report of a replay batch."""

from markupsafe import Markup

from thread_replay.engine.batch import Batch
from thread_replay.scoring.outcomes import outcomes
from thread_replay.web.diffs import render_patch
from thread_replay.web.rendering import render


def overview(batch: Batch) -> Markup:
    return render("reports/replay.html", tasks=batch.plan.tasks, outcomes=outcomes(batch))


def detail(batch: Batch, task_id: str) -> Markup:
    results = [each for each in outcomes(batch) if each.task.id == task_id]
    patches = {each.run.id: render_patch(batch.patch_path(each.run.id), f"run-{each.run.id}") for each in results}
    return render("reports/replay_task.html", task=batch.tasks[task_id], outcomes=results, patches=patches)
