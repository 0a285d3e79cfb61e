"""Reclaim disk space. Patches and logs stay until their batch is deleted."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from thread_replay.workspace.folders import remove_folder


def leftovers(state: Path, batches: Collection[str], running: Collection[str]) -> list[Path]:
    """What no batch needs. Caches and blobs are listed only when nothing runs, since a plan may be reading them."""
    found = [path for path in state.glob("work/*") if path.name not in running]
    if not running:
        holders = chain.from_iterable(map(state.glob, ("batches/*/plan.json", "previews/*", "exports/*")))
        plans = "".join(path.read_text() for path in holders)
        found += [blob for blob in state.glob("blobs/*") if blob.name not in plans]
        found += [cache for cache in state.glob("cache/*") if f"/cache/{cache.name}/" not in plans]
    # A crash between laying out a batch and recording it leaves a plan that never ran.
    return found + [
        path for path in state.glob("batches/*") if path.name not in batches and not (path / "runs").exists()
    ]


def remove(paths: Collection[Path]) -> int:
    """Returns the bytes freed."""
    size = sum(file.lstat().st_size for path in paths for file in _files(path))
    for path in paths:
        if path.is_dir():
            remove_folder(path)
        else:
            path.unlink(missing_ok=True)
    return size


def _files(path: Path) -> Iterator[Path]:
    return (file for file in (path, *path.rglob("*")) if file.is_file())
