"""The states of a run, and the state of a batch that follows from them. No other module changes a run's state.

    pending --> running --> done, failed, unknown
       |           '------> stopped, skipped, interrupted
       '------------------> stopped, skipped, interrupted

An open-ended batch may queue a run that has ended again, which makes it pending.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from thread_replay.errors import THE_MODELS_OWN, FailureKind
from thread_replay.records.base import now
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import BatchState, Run, RunState

_NEXT: dict[RunState, tuple[RunState, ...]] = {
    "pending": ("running", "stopped", "skipped", "interrupted"),
    "running": ("done", "failed", "unknown", "stopped", "skipped", "interrupted"),
}


class Progress(NamedTuple):
    state: RunState
    error: str | None = None
    failure: FailureKind | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None


def failed(kind: FailureKind, error: str) -> Progress:
    """How a run ends with this failure: as failed if that is its model's own, and otherwise as unknown."""
    return Progress("failed" if kind in THE_MODELS_OWN else "unknown", error, kind)


def advanced(old: Progress, new: Progress, at: datetime) -> Progress:
    """Return `new` with its times filled in. A run keeps its first start, and nobody saw an interrupted run end."""
    if new.state not in _NEXT.get(old.state, ("pending",)):
        raise ValueError(f"A run that is {old.state} cannot become {new.state}.")
    started_at = old.started_at or (at if new.state == "running" else None)
    ended_at = at if old.state == "running" and new.state != "interrupted" else None
    return new._replace(started_at=started_at, ended_at=ended_at)


def move(run: Run, to: Progress) -> None:
    old = Progress(run.state, started_at=run.started_at)
    run.state, run.error, run.failure, run.started_at, run.ended_at = advanced(old, to, now())
    run.activity, run.processes = None, []


def natural_end(runs: Iterable[tuple[RunSpec, Run]]) -> BatchState:
    """The state of a batch that nothing cut short. Its inherited runs count, so that a retry can make them."""
    return "partial" if any(_is_missing(spec, run) for spec, run in runs) else "complete"


def _is_missing(spec: RunSpec, run: Run) -> bool:
    """True if the batch lacks this run. A test run or review that started and skipped had nothing to judge."""
    had_nothing_to_do = run.unneeded or (spec.role != "work" and run.started_at is not None)
    return not (run.state == "done" or (run.state == "skipped" and had_nothing_to_do))
