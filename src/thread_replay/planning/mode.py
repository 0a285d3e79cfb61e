"""A mode turns a request into a plan, makes the plan's runs, and turns finished runs into a comparison."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from thread_replay.api.base import Request
from thread_replay.api.batches import Status
from thread_replay.api.comparisons import Compared, CompareRequest
from thread_replay.api.previews import Preview
from thread_replay.engine.job import Job
from thread_replay.engine.scheduler import Selection
from thread_replay.planning.planner import Planner
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import BatchState
from thread_replay.records.tasks import Task
from thread_replay.storage.batch import Batch

Judges = dict[str, list[RunSpec]]
"""The runs whose models are shown a task's reference, by what a preview calls those models."""


async def _nothing_to_finish(batch: Batch) -> BatchState:
    return batch.record.state


@dataclass(frozen=True)
class Mode:
    request: type[Request]
    plan: Callable[[Any, Planner], Awaitable[Plan]]
    perform: Callable[[Job], Awaitable[None]]
    compare: Callable[[Batch, CompareRequest], Awaitable[Compared]]
    finish: Callable[[Batch], Awaitable[BatchState]] = _nothing_to_finish
    extend_preview: Callable[[Plan, Preview], None] = lambda plan, preview: None
    """Fills the fields of a preview that only this mode has."""
    extend_status: Callable[[Batch, Status], Status] = lambda batch, status: status
    renew: Callable[[list[Task], Planner], list[Task]] = lambda tasks, planner: tasks
    """Brings the tasks of an earlier batch up to date with the settings. It may block."""
    begin: Callable[[Batch, Callable[[RunSpec], None]], None] = lambda batch, enqueue: None
    """Called before the first run, with the means to queue more. See `Queue.enqueue`."""
    select: Callable[[Batch], Selection] | None = None
    """Says which pending runs may start now, and which are unneeded. It may block. See `Hooks.select`."""
    judges: Callable[[Plan], Judges] = lambda plan: {}
    is_tryout: bool = False
    """Its batches try another plan's tasks for free. They have no results, and are deleted with the real batch."""
    has_leader: bool = False
    """The thread that started a batch steers it, and so must hear all of its news."""
