"""Results whose patches settle the comparison with the reference, so that no reviewer is paid or believed."""

from pathlib import Path
from typing import Literal

from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.scoring.versions import known_reference

Settled = Literal["same patch", "empty patch"] | None


def settled(task: Task, run: Run, patch: Path | None, *, reference_broke_tests: bool) -> Settled:
    """The same patch ties, and an empty one loses to a reference that did the work. It reads files."""
    reference = known_reference(task)
    if run.state != "done" or not (reference and reference.files and reference.patch_path and patch):
        return None
    if not run.files:
        return None if reference_broke_tests else "empty patch"
    # Both are written by the same git command.
    comparable = run.files == reference.files and patch.exists() and reference.patch_path.exists()
    return "same patch" if comparable and patch.read_bytes() == reference.patch_path.read_bytes() else None
