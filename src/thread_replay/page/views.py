"""What the live page shows, beside the reports that it shares with an export."""

from collections.abc import Iterable
from urllib.parse import quote

from thread_replay.page.grid import grid_of
from thread_replay.page.labels import folder_labels
from thread_replay.records.agents import SOURCES
from thread_replay.records.base import digest
from thread_replay.records.notices import RANKS
from thread_replay.records.runs import BatchRecord
from thread_replay.records.tasks import Check, Task
from thread_replay.reports.rendering import presentable, render


def render_view(template: str, /, **values: object) -> str:
    helpers = {each.__name__: each for each in (batch_link, by_cause, digest, folder_labels, grid_of, presentable)}
    return render(f"page/{template}.html", quote=quote, sources=SOURCES, **helpers, **values)


def by_cause(tasks: Iterable[Task], *, left_out: bool = False) -> list[list[tuple[Task, Check]]]:
    """The tasks' caveats, with one list for each code and the gravest first. Of tasks that are left out, only why."""
    found: dict[tuple[int, str], list[tuple[Task, Check]]] = {}
    for task in tasks:
        reasons = sorted(task.ranked_caveats, key=lambda check: check.level != "blocked")[:1]
        for check in reasons if left_out else {check.code: check for check in task.ranked_caveats}.values():
            found.setdefault((RANKS.index(check.rank), check.code), []).append((task, check))
    return [found[key] for key in sorted(found, key=lambda key: (key[0], -len(found[key])))]


def batch_link(record: BatchRecord) -> str:
    """The page's address for a batch: its progress while it runs, and its results after. A team has one view."""
    is_progress = record.state == "running" and record.mode != "team"
    return f"#/{'runs' if is_progress else 'results'}/{record.id}"
