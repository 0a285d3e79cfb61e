"""Slots: the folders that sandboxed commands work in, and those that hold the bases which they read.

They lie outside the state folder, because macOS lets no command through a denied folder, not even to a child that is
allowed. They lie outside the home folder too: Cargo, Yarn and many others look for settings in every folder above a
project, and stop at one that they may not read.

All of them are made before the first is used, since a sandbox can only deny what exists when it starts. They are nested
four by four by four, so that nine rules deny all but one of the 64.
"""

import os
import stat
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from thread_replay.errors import RunFailed
from thread_replay.records.base import digest
from thread_replay.workspace.folders import remove_folder

SLOT_PATTERN = r"(?:/[\w.-]+)*/thread-replay-\d+/[0-9a-f]{8}/\d/\d/\d"
"""A regular expression for the path of any slot."""
IDLE_SECONDS = 24 * 3600

_lock = threading.Lock()  # one controller serves a state folder, so no other process uses its slots
_being_emptied: set[Path] = set()


@dataclass(frozen=True)
class Slots:
    """A slot belongs to a private folder, its owner, for as long as that exists. So no crash can lose one for good."""

    folder: Path
    state: Path

    @classmethod
    def of(cls, state: Path) -> "Slots":
        place = Path(os.environ.get("THREAD_REPLAY_SLOTS") or "/var/tmp").expanduser().resolve()
        return cls(place / f"thread-replay-{os.getuid()}" / digest(str(state))[:8], state)

    def take(self, owner: Path) -> Path:
        """An empty folder that is `owner`'s until that is removed. All such folders have paths of the same length."""
        self.tidy()
        owner.mkdir(parents=True, exist_ok=True)
        with _lock:
            if not all(slot.is_dir() for slot in self._all()):
                self._make()
            for slot in self._all():
                with suppress(FileExistsError):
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
                remove_folder(slot / "open")
                (slot / "owner").unlink()
        finally:
            with _lock:
                _being_emptied.difference_update(orphans)
                if orphans and not self._taken():
                    self._clear()

    def idle_neighbours(self) -> set[str]:
        """The empty places of other state folders' slots. There can be many, and each rule slows every command."""
        with suppress(OSError), os.scandir(self.folder.parent) as entries:
            others = (entry.path for entry in entries if entry.name != self.folder.name)
            return {path for path in others if not os.path.lexists(f"{path}/0")}
        return set()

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
        for slot in self._all():
            slot.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (self.folder / "state").symlink_to(self.state)
        for neighbour in self._neighbours():
            with suppress(OSError):  # its own controller is at work there
                neighbour._clear_if_abandoned()

    def _clear_if_abandoned(self) -> None:
        """Its state folder was deleted while it had runs, or it has not been used for long."""
        if self.state.is_symlink() and not self.state.exists():
            self._clear()
        elif time.time() - self.folder.stat().st_mtime > IDLE_SECONDS:
            self.folder.rmdir()

    def _clear(self) -> None:
        """The folder itself stays for now: a rule of another state folder's sandbox may name it."""
        for digit in "0123":
            remove_folder(self.folder / digit)
        (self.folder / "state").unlink(missing_ok=True)

    def _neighbours(self) -> list["Slots"]:
        return [Slots(folder, folder / "state") for folder in self.folder.parent.glob("*") if folder != self.folder]

    def _all(self) -> list[Path]:
        return [self.folder.joinpath(*digits) for digits in product("0123", repeat=3)]

    def _taken(self) -> list[Path]:
        return [slot for slot in self._all() if (slot / "owner").is_symlink()]
