"""Git LFS files, to and from the user's local store. `git lfs` itself would download, and write to their repository."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from thread_replay.storage.files import write_bytes

_VERSION = "version https://git-lfs.github.com/spec/v1"
_POINTER = re.compile(rf"{re.escape(_VERSION)}\noid sha256:([0-9a-f]{{64}})\nsize \d+\n".encode())


@dataclass(frozen=True)
class LfsStore:
    folder: Path

    def place_of(self, stored: bytes) -> Path | None:
        """Where a pointer's content is, if it has been fetched. None for what is no pointer."""
        pointer = _POINTER.fullmatch(stored)
        return self._place(pointer[1].decode()) if pointer else None

    def add(self, content: bytes) -> bytes:
        """Store a file, and return its pointer."""
        if not content or _POINTER.fullmatch(content):
            return content
        name = hashlib.sha256(content).hexdigest()
        if not self._place(name).exists():
            write_bytes(self._place(name), content)
        return f"{_VERSION}\noid sha256:{name}\nsize {len(content)}\n".encode()

    def _place(self, name: str) -> Path:
        return self.folder / "objects" / name[:2] / name[2:4] / name
