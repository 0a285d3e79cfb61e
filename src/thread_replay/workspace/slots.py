"""Slots: the folders that sandboxed commands work in, and those that hold the bases which they read.

They lie outside the state folder, because macOS lets no command through a denied folder, not even to a child that is
allowed. They lie outside the home folder too: Cargo, Yarn and many others look for settings in every folder above a
project, and stop at one that they may not read.

A sandbox opens only its own slots, so it hides all others, also those that are made later.
"""

import os
import stat
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from string import digits

from thread_replay.errors import RunFailed
from thread_replay.records.base import digest
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.processes import end_strays

SLOT_PATTERN = r"(?:/[\w.-]+)*/thread-replay-\d+/[0-9a-f]{8}/\d/\d/\d"
"""A regular expression for the path of any slot."""

_lock = threading.Lock()  # one controller serves a state folder, so no other process uses its slots
_being_emptied: set[Path] = set()


@dataclass(frozen=True)
class Slots:
    """The slots of one state folder. Each is taken only while its owner, a folder, exists, so no crash loses one."""

    folder: Path
    state: Path

    @classmethod
    def of(cls, state: Path) -> "Slots":
        place = Path(os.environ.get("THREAD_REPLAY_SLOTS") or "/var/tmp").expanduser().resolve()
        return cls(place / f"thread-replay-{os.getuid()}" / digest(str(state))[:8], state)

    def take(self, owner: Path) -> Path:
        """Return an empty folder that is `owner`'s until that is removed. All their paths have the same length."""
        self.tidy()
        owner.mkdir(parents=True, exist_ok=True)
        with _lock:
            if not (self.folder / "state").is_symlink():
                self._make()
            for slot in (self.folder.joinpath(*number) for number in product(digits, repeat=3)):
                with suppress(FileExistsError):
                    slot.mkdir(parents=True, exist_ok=True)
                    (slot / "owner").symlink_to(owner)
                    (slot / "open").mkdir()
                    return slot / "open"
        raise RunFailed("workspace", f"Every slot in {self.folder} is in use. Finish a team, and retry.")

    def release(self, folder: Path) -> None:
        """Remove a private folder, and empty the slots of the owners in it."""
        remove_folder(folder)
        self.tidy()

    def tidy(self) -> None:
        """Empty the slots whose owners are gone."""
        with _lock:
            orphans = {slot for slot in self._taken() if not (slot / "owner").exists()} - _being_emptied
            _being_emptied.update(orphans)
        try:
            for slot in orphans:
                if sys.platform != "linux":  # a daemon outlives its sandbox there, and could use the slot's next run
                    end_strays(slot, marked_by="HOME")
                remove_folder(slot / "open")
                (slot / "owner").unlink(missing_ok=True)
        finally:
            with _lock:
                _being_emptied.difference_update(orphans)
                if orphans and not self._taken():
                    remove_folder(self.folder)

    def _make(self) -> None:
        shared = self.folder.parent
        try:
            shared.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = shared.lstat()
            if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
                raise PermissionError("it is not yours alone")
        except PermissionError as error:
            raise RunFailed(
                "setup", f"{shared} cannot be used ({error}). Set THREAD_REPLAY_SLOTS to another folder."
            ) from error
        self.folder.mkdir(exist_ok=True)
        (self.folder / "state").symlink_to(self.state)
        for state in (folder / "state" for folder in shared.iterdir() if folder != self.folder):
            with suppress(OSError):
                if state.is_symlink() and not state.exists():  # that state folder was deleted while it had runs
                    remove_folder(state.parent)

    def _taken(self) -> list[Path]:
        return [slot for slot in self.folder.glob("?/?/?") if (slot / "owner").is_symlink()]
