"""A batch's results as HTML fragments, for the live page and the export alike.

Each mode has a module of its name here, with `overview(batch)` and `detail(batch, task_id)`, and with
`rows(batch)` where one row for each run would not do. They read files, so keep them off the event loop.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from markupsafe import Markup

from thread_replay.engine.batch import Batch
from thread_replay.errors import Refusal

_REPORTS = {module.name: import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)}


def overview(batch: Batch) -> Markup:
    return Markup(_report_of(batch).overview(batch))


def detail(batch: Batch, task_id: str) -> Markup:
    section = Markup('<section class="task" id="task-{}">{}</section>')
    return section.format(task_id, _report_of(batch).detail(batch, task_id))


def rows(batch: Batch) -> list[dict[str, object]]:
    """The batch as one flat table, for spreadsheets and scripts."""
    table: list[dict[str, object]] = getattr(_report_of(batch), "rows", _run_rows)(batch)
    return table


def _run_rows(batch: Batch) -> list[dict[str, object]]:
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


def _report_of(batch: Batch) -> ModuleType:
    if batch.plan.mode not in _REPORTS:
        raise Refusal(f"This version has no report for batches of the kind {batch.plan.mode!r}.", "Upgrade it.")
    return _REPORTS[batch.plan.mode]
