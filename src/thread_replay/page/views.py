"""What the live page shows, beside the reports that it shares with an export."""

from thread_replay.api.previews import Preview
from thread_replay.page.grid import grid_of
from thread_replay.page.labels import folder_labels
from thread_replay.records.base import digest
from thread_replay.records.runs import BatchRecord
from thread_replay.reports.rendering import presentable, render
from thread_replay.reports.wording import titled


def render_view(template: str, /, **values: object) -> str:
    helpers = {each.__name__: each for each in (batch_link, caveats_of, digest, folder_labels, grid_of, presentable)}
    return render(f"page/{template}.html", **helpers, **values)


def caveats_of(preview: Preview) -> list[str]:
    titles = {task.id: task.title for task in (*preview.tasks, *preview.skipped)}
    return [titled(caveat, titles) for caveat in preview.caveats]


def batch_link(record: BatchRecord) -> str:
    """The page's address for a batch: its progress while it runs, and its results after. A team has one view."""
    is_progress = record.state == "running" and record.mode != "team"
    return f"#/{'runs' if is_progress else 'results'}/{record.id}"
