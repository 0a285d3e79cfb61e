"""A batch's results as HTML fragments, for the live page and the export alike.

They read files, so keep them off the event loop.
"""

from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup

from thread_replay.errors import Refusal
from thread_replay.reports import rehearsal, replay, review, team
from thread_replay.storage.batch import Batch


class Report(NamedTuple):
    overview: Callable[[Batch], Markup]
    detail: Callable[[Batch, str], Markup]
    rows: Callable[[Batch], list[dict[str, object]]]


REPORTS = {
    "replay": Report(replay.overview, replay.detail, replay.rows),
    "review": Report(review.overview, review.detail, review.rows),
    "team": Report(team.overview, team.detail, team.rows),
    "rehearsal": Report(rehearsal.overview, rehearsal.detail, rehearsal.rows),
}


def overview(batch: Batch) -> Markup:
    return _report_of(batch).overview(batch)


def detail(batch: Batch, task_id: str) -> Markup:
    section = Markup('<section class="task" id="task-{}">{}</section>')
    return section.format(task_id, _report_of(batch).detail(batch, task_id))


def rows(batch: Batch) -> list[dict[str, object]]:
    """The batch as one flat table, for spreadsheets and scripts."""
    return _report_of(batch).rows(batch)


def _report_of(batch: Batch) -> Report:
    if batch.plan.mode not in REPORTS:
        raise Refusal(f"This version has no report for batches of the kind {batch.plan.mode!r}.", "Upgrade it.")
    return REPORTS[batch.plan.mode]
