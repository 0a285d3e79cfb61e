"""The report of a team."""

from markupsafe import Markup

from thread_replay.reports.diffs import render_patch
from thread_replay.reports.rendering import render
from thread_replay.storage.batch import Batch
from thread_replay.team.perform import CHANGES
from thread_replay.team.team import Team
from thread_replay.team.view import view


def overview(batch: Batch) -> Markup:
    return render("reports/team.html", team=view(batch), record=Team.of(batch).record, runs=batch.runs)


def detail(batch: Batch, task_id: str) -> Markup:
    """One role, with each worker that has held it."""
    record = Team.of(batch).record
    rows = [row for row in view(batch).workers if row.name == task_id]
    paths = {row.run: batch.run_folder(row.run) / CHANGES for row in rows}
    return render(
        "reports/team_role.html",
        name=task_id,
        rows=rows,
        runs=batch.runs,
        roles={worker.run: worker.role for worker in record.workers},
        patches={run: render_patch(path, f"run-{run}") for run, path in paths.items() if path.exists()},
        messages=[message for message in record.messages if task_id in (message.sender, message.to)],
    )


def rows(batch: Batch) -> list[dict[str, object]]:
    return [
        {
            "run": run.id,
            "kind": spec.kind,
            "task": spec.task,
            "title": batch.tasks[spec.task].title,
            "model": spec.model and spec.model.model,
            "effort": spec.model and spec.model.effort,
            "state": run.state,
            "error": run.error,
            "cost_usd": run.spend.known_usd,
            "seconds": run.agent_seconds,
            "files": run.files,
            "caveats": batch.tasks[spec.task].caveats,
        }
        for spec, run in batch.each()
    ]
