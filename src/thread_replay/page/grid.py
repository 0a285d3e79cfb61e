"""Runs, planned or started, as a grid of tasks and models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from thread_replay.api.batches import RunRow
from thread_replay.api.previews import PlannedRun


@dataclass(frozen=True)
class Grid:
    columns: list[tuple[str | None, str | None, str | None]]
    """Each a model, its effort and its variant."""
    rows: dict[str, list[list[RunRow | PlannedRun]]]
    """By task, a cell for each column. A cell has several runs when they are repeated."""


def grid_of(runs: Sequence[RunRow | PlannedRun]) -> Grid:
    cells = defaultdict(list)
    for run in runs:
        cells[run.task, (run.model, run.effort, run.variant)].append(run)
    columns = list(dict.fromkeys(column for _, column in cells))
    return Grid(columns, {task: [cells.get((task, column), []) for column in columns] for task, _ in cells})
