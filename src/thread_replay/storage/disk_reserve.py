"""Space set aside for the moment the disk fills, so that paid-for results and the batch's ending can be written."""

from collections.abc import Callable
from pathlib import Path

from thread_replay.workspace.git.commands import GitError


class DiskReserve:
    def __init__(self, path: Path, size: int = 4 * 2**20) -> None:
        self._path, self._size = path, size
        self.spent_on: str | None = None
        """The error that used it up. The batch should then end."""

    def set_aside(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_bytes(bytes(self._size))

    def write(self, write: Callable[[], object]) -> None:
        """Call `write`. If the disk is full, give up the reserve and call it again."""
        try:
            write()
        except (OSError, GitError) as error:
            if not is_disk_full(error):
                raise
            self.spent_on = str(error)
            self._path.unlink(missing_ok=True)
            write()


def is_disk_full(error: Exception) -> bool:
    return any(words in str(error) for words in ("No space left on device", "Disk quota exceeded"))
