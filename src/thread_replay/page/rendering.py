"""Rendering the page's own templates, and the helpers that they call."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from thread_replay.api.batches import RunRow
from thread_replay.api.previews import PlannedRun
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


@dataclass(frozen=True)
class Grid:
    columns: list[tuple[str | None, str | None, str | None]]
    """Each a model, its effort and its variant."""
    rows: dict[str, list[list[RunRow | PlannedRun]]]
    """By task, a cell for each column. A cell has several runs when they are repeated."""


def grid_of(runs: Sequence[RunRow | PlannedRun]) -> Grid:
    """Lay out runs, planned or started, with a row for each task and a column for each contender."""
    cells = defaultdict(list)
    for run in runs:
        cells[run.task, (run.model, run.effort, run.variant)].append(run)
    columns = list(dict.fromkeys(column for _, column in cells))
    return Grid(columns, {task: [cells.get((task, column), []) for column in columns] for task, _ in cells})


def folder_labels(folders: Iterable[str]) -> dict[str, str]:
    """Each folder's name, with as many of its parents as tell it from the others."""
    endings = {folder: _endings(folder) for folder in folders}
    shared = Counter(ending for each in endings.values() for ending in each)
    return {folder: next((e for e in each if shared[e] == 1), folder) for folder, each in endings.items()}


def _endings(folder: str) -> list[str]:
    names = folder.strip("/").split("/")
    return ["/".join(names[-count:]) for count in range(1, len(names) + 1)]
