"""A batch: an approved plan and its runs, whether it is running or was read back from disk."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio

from thread_replay.records.base import Stored, by_prefix
from thread_replay.records.plans import Plan, Role, RunSpec
from thread_replay.records.runs import BatchRecord, Run, RunDescription
from thread_replay.records.tasks import Task
from thread_replay.storage.disk_reserve import DiskReserve
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.slots import Slots

S = TypeVar("S", bound=Stored)


class ChangeSignal:
    """A counter that can be waited on."""

    def __init__(self) -> None:
        self.count = 0
        self._event: anyio.Event | None = None

    def notify(self) -> None:
        self.count += 1
        if self._event:
            self._event.set()
            self._event = None

    async def wait(self) -> None:
        self._event = self._event or anyio.Event()
        await self._event.wait()


class Batch:
    def __init__(self, record: BatchRecord, plan: Plan, state_folder: Path) -> None:
        self.record = record
        self.plan = plan
        self.state_folder = state_folder
        self.folder = state_folder / "batches" / record.id
        self.work_folder = state_folder / "work" / record.id
        """The private side of bases and workspaces. It is deleted when the batch ends."""
        self.slots = Slots.of(state_folder)
        self.disk_reserve = DiskReserve(self.work_folder / "disk-reserve")
        self.tasks = {task.id: task for task in plan.tasks}
        self.specs = {spec.id: spec for spec in plan.runs}
        self.runs = {spec.id: Run(id=spec.id) for spec in plan.runs}
        self.inherited = frozenset(plan.inherited)
        self.changes = ChangeSignal()
        """Signalled on any change."""
        self.news = ChangeSignal()
        """Signalled when a run ends or something needs attention."""
        self.news_told: dict[str | None, int] = {}
        """By the thread that asked, the count of `news` at its last full status."""

    @classmethod
    def read(cls, record: BatchRecord, state_folder: Path) -> Batch:
        folder = state_folder / "batches" / record.id
        batch = cls(record, read_record(folder / "plan.json", Plan), state_folder)
        for task in batch.plan.tasks:
            task.find_files_in(state_folder / "blobs")
        saved = [read_record(path, Run) for path in folder.glob("runs/*/run.json")]
        for run in sorted(saved, key=lambda run: str(run.started_at)):
            if batch.plan.open_ended and run.id not in batch.specs:  # added after the start
                batch.specs[run.id] = read_record(batch.run_folder(run.id) / "spec.json", RunDescription).spec
            if run.id in batch.specs:
                batch.runs[run.id] = run
        return batch

    def with_record(self, record: BatchRecord) -> Batch:
        """A shallow copy with another record."""
        twin = copy.copy(self)
        twin.record = record
        return twin

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def ended(self) -> bool:
        return self.record.state != "running"

    @property
    def spent_usd(self) -> float:
        return sum(run.charged_usd for run in self.runs.values() if run.id not in self.inherited)

    @property
    def left_usd(self) -> float:
        return self.plan.cap_usd - self.spent_usd

    @property
    def dearest_usd(self) -> float:
        """The cost of its dearest request so far."""
        own = (run for run in self.runs.values() if run.id not in self.inherited)
        return max((spend.dearest_usd for run in own for spend in run.spends), default=0)

    @property
    def retry_hint(self) -> str:
        return "" if self.plan.open_ended else f" A `retry` of batch {self.id} makes the rest."

    def own(self) -> list[tuple[RunSpec, Run]]:
        """The runs that this batch makes and pays for."""
        return [(spec, run) for spec, run in self.each() if spec.id not in self.inherited]

    def counted(self) -> list[tuple[RunSpec, Run]]:
        """The runs that its progress is of: its own or, since an import makes none, those that it was given."""
        own = self.own()
        is_import = not own and all(spec.is_imported for spec in self.plan.runs)
        return list(self.each()) if is_import else own

    def each(self, *, role: Role | None = None, task: str | None = None) -> Iterator[tuple[RunSpec, Run]]:
        for spec in self.specs.values():
            if role in (None, spec.role) and task in (None, spec.task):
                yield spec, self.runs[spec.id]

    def task_of(self, spec: RunSpec) -> Task:
        """A run's task. For a test run or a review, only as far as the runs that it is about have got."""
        ends = [end for run in spec.after if (end := self.runs[run].ended_after)]
        return self.tasks[spec.task].up_to(min(ends, default=None))

    def find_run(self, prefix: str) -> str:
        return by_prefix(prefix, self.runs, "run", f"The status of batch {self.id} lists its runs.")

    def find_task(self, prefix: str) -> str:
        return by_prefix(prefix, self.tasks, "task", f"The status of batch {self.id} lists its tasks.")

    def run_folder(self, run: str) -> Path:
        return self.folder / "runs" / run

    def patch_path(self, run: str) -> Path | None:
        return self.run_folder(run) / "patch.diff" if self.runs[run].tree else None

    def output(self, run: str, name: str, kind: type[S]) -> S | None:
        """A record that a mode saved in a run's folder."""
        path = self.run_folder(run) / name
        return read_record(path, kind) if path.exists() else None

    def describe(self, spec: RunSpec) -> None:
        """Write a run's spec.json, and link its inputs beside it."""
        price = self.plan.prices[spec.model.model] if spec.model else None
        variant = self.plan.variants.get(spec.variant or "")
        description = RunDescription(
            spec=spec, task=self.tasks[spec.task], price=price, run_seconds=self.plan.seconds_for(spec), variant=variant
        )
        write_record(self.run_folder(spec.id) / "spec.json", description)
        files = [self.state_folder / "blobs" / file.blob for file in variant.files] if variant else []
        for blob in description.task.inputs + files:  # so that the folder holds all that the run needs
            with suppress(OSError):
                (self.run_folder(spec.id) / blob.name).hardlink_to(blob)

    def save(self, *runs: Run) -> None:
        for run in runs:
            self.disk_reserve.write(partial(write_record, self.run_folder(run.id) / "run.json", run))

    def report(self, problem: str) -> None:
        """Record a problem for the person to see."""
        if problem not in self.record.problems:
            self.record.problems.append(problem)
        self.announce()

    def announce(self) -> None:
        """Wake those who wait for news of the batch."""
        self.changes.notify()
        self.news.notify()
