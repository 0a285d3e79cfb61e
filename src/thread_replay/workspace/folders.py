"""Deleting folders that other programs have filled."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def remove_folder(folder: Path) -> None:
    """Delete a folder, including the read-only ones that Go leaves. What belongs to another user stays."""
    shutil.rmtree(folder, ignore_errors=True)
    _make_writable(folder)
    for parent, children, _ in os.walk(folder):
        for name in children:
            _make_writable(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    with suppress(OSError):
        if stat.S_ISDIR(folder.lstat().st_mode):
            folder.chmod(stat.S_IRWXU)
