"""Deleting folders that other programs have filled."""

import os
import shutil
import stat
from pathlib import Path


def remove_folder(folder: Path) -> None:
    """Delete a folder, including the read-only ones that tools such as Go leave."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
