"""Slots: the folders that sandboxed commands work in, and those that hold the bases which they read.

They lie outside the state folder, because macOS lets no command through a denied folder, not even to a child that is
allowed. All of them are made before the first is used, since a sandbox can only deny what exists when it starts. They
are nested four by four by four, so that nine rules deny all but one of the 64.
"""

import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from thread_replay.errors import RunFailed
from thread_replay.records.base import digest
from thread_replay.workspace.folders import remove_folder

FOLDER_IN_HOME = ".thread-replay"
SLOT_PATTERN = rf"\{FOLDER_IN_HOME}/[0-9a-f]{{6}}/\d/\d/\d"
"""A regular expression for the path of any slot, from the home folder."""

_lock = threading.Lock()  # one controller serves a state folder, so no other process uses its slots
_being_emptied: set[Path] = set()


@dataclass(frozen=True)
class Slots:
    """A slot belongs to a private folder, its owner, for as long as that exists. So no crash can lose one for good."""

    folder: Path

    @classmethod
    def of(cls, state: Path, home: Path) -> "Slots":
        """Directly in the home folder: the Mac's usual place for state has a space in it, which breaks many builds."""
        return cls(home.resolve() / FOLDER_IN_HOME / digest(str(state))[:6])

    def take(self, owner: Path) -> Path:
        """An empty folder that is `owner`'s until that is removed. All such folders have paths of the same length."""
        self.tidy()
        owner.mkdir(parents=True, exist_ok=True)
        with _lock:
            if not all(slot.is_dir() for slot in self._all()):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                for slot in self._all():
                    slot.mkdir(parents=True, exist_ok=True)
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
        """Empty the slots whose owners are gone. Once none is in use, nothing is left in the home folder."""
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
                    remove_folder(self.folder)
                    with suppress(OSError):  # another state folder has slots there
                        self.folder.parent.rmdir()

    def _all(self) -> list[Path]:
        return [self.folder.joinpath(*digits) for digits in product("0123", repeat=3)]

    def _taken(self) -> list[Path]:
        return [slot for slot in self._all() if (slot / "owner").is_symlink()]
