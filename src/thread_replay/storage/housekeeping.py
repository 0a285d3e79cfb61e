"""Deleting a batch with all that its work left, and reclaiming the space that no batch needs. Calls block."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord
from thread_replay.storage.files import read_record
from thread_replay.storage.store import Store
from thread_replay.workspace.folders import remove_folder


def traces_of(record: BatchRecord, store: Store, tryouts: Collection[str]) -> tuple[list[BatchRecord], set[str]]:
    """The batch with the tryouts of its tasks, and the keys of the previews that hold any of them.

    `tryouts` are the modes that only try tasks out.
    """
    batches = store.index.batches.values()
    tasks = _task_ids(store.folder / "batches" / record.id / "plan.json")
    doomed = [record]
    if record.mode in tryouts:  # it is not the work itself, which may yet be started
        return doomed, {record.key}
    for other in batches:
        ended_tryout = other.mode in tryouts and other.state != "running"
        if ended_tryout and tasks & _task_ids(store.folder / "batches" / other.id / "plan.json"):
            doomed.append(other)
    started = {other.key for other in batches}
    keys = {key for key in store.index.previews.keys() - started if tasks & _task_ids(store.preview_path(key))}
    return doomed, keys | {record.key}


def _task_ids(plan_path: Path) -> set[str]:
    with suppress(Refusal):  # a damaged batch can be deleted too
        plan = read_record(plan_path, Plan)
        return {task.id for task in (*plan.tasks, *plan.skipped_tasks)}
    return set()


def unused_inputs(state: Path, *caches: str) -> list[Path]:
    """The patches and images, and those of the caches with these patterns, that no plan names."""
    holders = chain.from_iterable(map(state.glob, ("batches/*/plan.json", "previews/*", "exports/*")))
    plans = "".join(path.read_text() for path in holders)
    found = [blob for blob in state.glob("blobs/*") if blob.name not in plans]
    folders = chain.from_iterable(state.glob(f"cache/{pattern}") for pattern in caches)
    return found + [cache for cache in folders if f"/cache/{cache.name}/" not in plans]


def leftovers(state: Path, batches: Collection[str], running: Collection[str]) -> list[Path]:
    """What no batch needs. Caches and blobs are listed only when nothing runs, since a run may be reading them."""
    found = [path for path in state.glob("work/*") if path.name not in running]
    if not running:
        found += unused_inputs(state, "*")
    # A crash between laying out a batch and recording it leaves a plan that never ran.
    return found + [
        path for path in state.glob("batches/*") if path.name not in batches and not (path / "runs").exists()
    ]


def remove(paths: Collection[Path]) -> int:
    """Delete files and folders, and return the bytes freed."""
    size = sum(file.lstat().st_size for path in paths for file in _files(path))
    for path in paths:
        if path.is_dir():
            remove_folder(path)
        else:
            path.unlink(missing_ok=True)
    return size


def _files(path: Path) -> Iterator[Path]:
    return (file for file in (path, *path.rglob("*")) if file.is_file())
