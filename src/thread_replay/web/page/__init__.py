"""What the live page shows, beside the reports that it shares with an export."""

from thread_replay.records.runs import BatchRecord
from thread_replay.web.page.grid import grid_of
from thread_replay.web.rendering import presentable, render


def render_view(template: str, /, **values: object) -> str:
    return render(f"page/{template}.html", batch_link=batch_link, grid_of=grid_of, presentable=presentable, **values)


def batch_link(record: BatchRecord) -> str:
    """Where a batch opens: on its progress while it runs, and on its results after. A team has only the latter."""
    is_progress = record.state == "running" and record.mode != "team"
    return f"#/{'runs' if is_progress else 'results'}/{record.id}"
