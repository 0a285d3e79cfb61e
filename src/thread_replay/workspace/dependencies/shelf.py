"""Prepared dependencies, kept in the state folder for every run and batch that has the same lockfile. It blocks."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from thread_replay.records.base import Stored
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.dependencies.copying import copy, mentioning, rewrite
from thread_replay.workspace.folders import remove_folder

MOST_KEPT = 8


class Prepared(Stored):
    """The record of one entry on the shelf, in prepared.json. Its paths are from the top of a slot."""

    made_in: Path
    paths: list[Path]
    to_rewrite: list[Path]
    """The files and links that name the slot in which they were made."""
    notes: list[str]


@dataclass(frozen=True)
class Shelf:
    folder: Path

    def has(self, key: str) -> bool:
        return (self.folder / key / "prepared.json").exists()

    def keep(self, key: str, slot: Path, paths: Sequence[Path], notes: list[str]) -> None:
        """Move installed `paths` from a slot to the shelf. None is taken from behind a link that a script left."""
        entry = self.folder / key
        remove_folder(entry)
        present = [path for path in paths if os.path.exists(path) and path.resolve() == path]
        to_rewrite = [path.relative_to(slot) for path in mentioning(present, [slot])]
        inside = [path.relative_to(slot) for path in present]
        for path in inside:
            (entry / "files" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(slot / path, entry / "files" / path)
        write_record(entry / "prepared.json", Prepared(made_in=slot, paths=inside, to_rewrite=to_rewrite, notes=notes))

    def copy_to(self, key: str, slot: Path) -> Prepared:
        """Copy an entry into a slot, and mend the paths that it holds."""
        entry = self.folder / key
        os.utime(entry)
        prepared = read_record(entry / "prepared.json", Prepared)
        for path in prepared.paths:
            if (slot / path).resolve() != slot / path:
                raise OSError(f"{path} leads through a link.")
            copy(entry / "files" / path, slot / path)
        rewrite([slot / path for path in prepared.to_rewrite], {prepared.made_in: slot})
        return prepared

    def prune(self, in_use: Collection[str]) -> None:
        """Delete all but the entries that were used last, and those in use."""
        entries = sorted(self.folder.iterdir(), key=lambda entry: entry.stat().st_mtime, reverse=True)
        for entry in entries[MOST_KEPT:]:
            if entry.name not in in_use:
                (entry / "prepared.json").unlink(missing_ok=True)
                remove_folder(entry)
