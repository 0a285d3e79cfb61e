"""A team in the controller's memory: its record, and what its workers are doing right now."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.engine.context import BatchContext
from thread_replay.errors import Refusal
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.storage.batch import Batch, ChangeSignal
from thread_replay.storage.files import read_record, write_record
from thread_replay.team.branches import Branches
from thread_replay.team.record import Charter, Host, TeamRecord, Worker
from thread_replay.team.workspaces import WorkerWorkspace
from thread_replay.workspace.git.worktrees import Workspace

_TEAMS: dict[Path, Team] = {}


@dataclass
class Presence:
    """What is known of a worker only while its controller lives."""

    mail: ChangeSignal = field(default_factory=ChangeSignal)
    wanted: bool = False
    """Its inbox holds something that is worth another turn."""
    prodded: bool = False
    """The leader wrote while it was stalled, so its request is not worth waiting for."""
    heard_at: float = field(default_factory=time.monotonic)
    silent: bool = False
    commands: int = 0
    in_tool: bool = False

    @property
    def in_command(self) -> bool:
        return bool(self.commands) and self.in_tool

    @property
    def stalled(self) -> bool:
        return self.silent and not self.in_command

    def hear(self) -> None:
        """Note a sign of life."""
        self.heard_at, self.silent = time.monotonic(), False


class Team:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.path = batch.folder / "team.json"
        self.record = read_record(self.path, TeamRecord) if self.path.exists() else _first_record(batch)
        self.charter = self.record.charter
        self.branches = Branches(batch.folder / "team.git", self.charter.base)
        self.presence: defaultdict[str, Presence] = defaultdict(Presence)
        self.locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)
        self.merging: tuple[str, anyio.CancelScope] | None = None
        self.closed = batch.ended
        """Its workspaces are gone, or going."""
        self.enqueue: Callable[[RunSpec], None] | None = None
        """Wakes a worker. None for a team that an earlier controller ran."""

    @classmethod
    def of(cls, batch: Batch) -> Team:
        """The one Team of a batch, however often that was read from disk, so that its locks hold."""
        return _TEAMS.get(batch.folder) or _TEAMS.setdefault(batch.folder, cls(batch))

    def save(self) -> None:
        write_record(self.path, self.record)
        self.batch.changes.notify()

    @property
    def serving(self) -> list[Worker]:
        """The workers that are not retired."""
        return [worker for worker in self.record.workers if not worker.retired]

    def find(self, typed: str) -> Worker:
        """The latest worker of that name, or the one with that branch or run id."""
        wanted, workers = typed.strip(), self.record.workers
        named = [each for each in workers if wanted.casefold() in (each.name.casefold(), each.branch.casefold())]
        by_id = [each for each in workers if wanted and each.run.startswith(wanted)]
        if not named and len(by_id) != 1:
            raise Refusal(f"Unknown worker {typed!r}.", f"The team has: {', '.join(w.name for w in self.serving)}.")
        return (named or by_id)[-1]

    def run_of(self, worker: Worker) -> Run:
        return self.batch.runs[worker.run]

    def workspace_of(self, worker: Worker, context: BatchContext) -> WorkerWorkspace | None:
        workspace = Workspace.find(self.batch.work_folder / worker.run) if worker.has_workspace else None
        return WorkerWorkspace(workspace, context, self.branches) if workspace else None

    async def open_branches(self, context: BatchContext) -> None:
        """Make the team's repository, unless it exists."""
        async with self.locks["branches"]:
            if not self.branches.folder.exists():
                base = await context.bases.of(self.batch.plan.tasks[0])
                await to_thread.run_sync(self.branches.create, base, [each.branch for each in self.record.workers])
                self.record.host = Host.of(context)
                self.save()

    async def branches_moved(self) -> None:
        """Record anew which branches are unmerged."""
        async with self.locks["branches"]:
            self.record.unmerged = await to_thread.run_sync(self.branches.unmerged)
        self.save()


def begin(batch: Batch, enqueue: Callable[[RunSpec], None]) -> None:
    """Give a team that starts the means to wake its workers."""
    Team.of(batch).enqueue = enqueue


def _first_record(batch: Batch) -> TeamRecord:
    charter = Charter.model_validate(batch.plan.details)
    workers = [
        Worker(run=spec.id, role=role, branch=f"workers/{role.name}", start=charter.base)
        for spec, role in zip(batch.plan.runs, charter.roles, strict=True)
    ]
    branch = charter.branch or f"team/{batch.id}"
    return TeamRecord(leader=batch.record.leader, charter=charter, branch=branch, tip=charter.base, workers=workers)
