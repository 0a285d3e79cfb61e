"""The state folder: replay.json, and the plans of previews and batches."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.base import by_prefix, new_id, now
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord, PreviewRecord, StateIndex
from thread_replay.records.work import work_digest
from thread_replay.storage.batch import Batch
from thread_replay.storage.disk_reserve import DiskReserve
from thread_replay.storage.files import read_record, write_record

PREVIEW_LIFE = timedelta(days=7)
PREVIEWS_KEPT = 100


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blobs = folder / "blobs"
        """Patches and images that plans point to, named by their hashes."""
        self.prices = folder / "prices.json"
        self.disk_reserve = DiskReserve(folder / "disk-reserve", 2**18)
        """So that a controller can start on a full disk, and delete a batch."""
        self._path = folder / "replay.json"
        self._index = StateIndex()
        self._seen: tuple[int, ...] | None = None

    @property
    def index(self) -> StateIndex:
        """The index. It is read again whenever someone else changed it, so a damaged one is never overwritten."""
        stamp = self._stamp()
        if stamp != self._seen:
            self._index = read_record(self._path, StateIndex) if stamp else StateIndex()
            self._seen = stamp
        return self._index

    @contextmanager
    def editing(self) -> Iterator[StateIndex]:
        """Give a copy of the index to change, which counts only once it is on disk."""
        old = self.index
        index = StateIndex(previews=dict(old.previews), batches=dict(old.batches), rates=dict(old.rates))
        yield index
        self.disk_reserve.write(lambda: write_record(self._path, index))
        self._index, self._seen = index, self._stamp()

    def add_preview(self, preview: PreviewRecord, plan: Plan) -> None:
        running = {batch.key for batch in self.index.batches.values() if batch.state == "running"}
        write_record(self.preview_path(preview.key), plan)
        with self.editing() as index:
            index.previews.pop(preview.key, None)  # the latest come last
            index.previews[preview.key] = preview
            for age, old in enumerate(reversed(list(index.previews.values()))):
                if old.key not in running and (age >= PREVIEWS_KEPT or now() - old.made_at > PREVIEW_LIFE):
                    del index.previews[old.key]
                    self.preview_path(old.key).unlink(missing_ok=True)

    def previewed_plan(self, key: str) -> Plan:
        return read_record(self.preview_path(key), Plan)

    def find_key(self, prefix: str) -> str:
        keys = {*self.index.previews, *(batch.key for batch in self.index.batches.values())}
        return by_prefix(prefix, keys, "key", "Only what was previewed in the last week can start: preview again.")

    def batch_of(self, key: str) -> BatchRecord | None:
        return next((batch for batch in self.index.batches.values() if batch.key == key), None)

    def find_batch(self, prefix: str | None) -> BatchRecord:
        """The batch that `prefix` names, or the latest."""
        batches = self.index.batches
        if prefix:
            return batches[by_prefix(prefix, batches, "batch", "`thread-replay batches` lists those not deleted.")]
        if not batches:
            raise Refusal("No batch has been started yet.", "Preview one, and start its key.")
        return next(reversed(batches.values()))

    def find_run(self, prefix: str) -> tuple[BatchRecord, str]:
        """The batch and the id of the run that `prefix` names. Of the batches that share it, the latest."""
        batches = self.index.batches
        owners = {path.name: batch for batch in batches for path in self.folder.glob(f"batches/{batch}/runs/*")}
        run = by_prefix(prefix, owners, "run", "A batch's status lists its runs.")
        return batches[owners[run]], run

    def retry_of(self, batch: str) -> BatchRecord | None:
        """The batch that retries this one, if there is one."""
        return next((record for record in self.index.batches.values() if record.retry_of == batch), None)

    def family_of(self, batch: str) -> list[BatchRecord]:
        """That batch, and then the others of its family, latest first."""
        record = self.find_batch(batch)
        others = [each for each in self.index.batches.values() if each.family == record.family and each.id != record.id]
        return [record, *reversed(others)]

    def lay_out_batch(self, key: str, plan: Plan, leader: str | None) -> Batch:
        """Write a new batch's folder. It blocks, and the batch exists only once its record is saved."""
        family = self.family_of(plan.builds_on.batch) if plan.builds_on else []
        record = BatchRecord(
            id=new_id(),
            key=key,
            work=work_digest(plan),
            mode=plan.mode,
            title=plan.title,
            cap_usd=plan.cap_usd,
            repos=sorted({task.repo for task in plan.tasks if task.repo}),
            leader=leader,
            builds_on=plan.builds_on,
            origin=family[0].family if family else None,
        )
        batches = self.folder / "batches"
        write_record(batches / record.id / "plan.json", plan)
        for run in plan.inherited:  # copies, so that either batch can be deleted
            holder = next(each for each in family if (batches / each.id / "runs" / run).exists())
            shutil.copytree(batches / holder.id / "runs" / run, batches / record.id / "runs" / run)
        batch = Batch.read(record, self.folder)
        batch.disk_reserve.set_aside()
        self.disk_reserve.set_aside()
        return batch

    def forget(self, records: Collection[BatchRecord], keys: Collection[str]) -> None:
        """Take batches and previews out of the index."""
        with self.editing() as index:
            for record in records:
                del index.batches[record.id]
                if record.retry_of and (later := self.retry_of(record.id)):  # or the first would be paid for again
                    index.batches[later.id] = later.model_copy(update={"builds_on": record.builds_on})
            for key in keys:
                index.previews.pop(key, None)

    def save_batch(self, record: BatchRecord) -> None:
        with self.editing() as index:
            index.batches[record.id] = record

    def preview_path(self, key: str) -> Path:
        return self.folder / "previews" / f"{key}.json"

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            stat = self._path.stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size
