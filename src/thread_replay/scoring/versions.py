"""A task's baseline, reference and results as git trees, so that they can be compared and mixed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.records.base import digest
from thread_replay.records.outcomes import PatchRuling, known_reference
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.scoring.tests.weakening import is_test
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.git.commands import copy_without_objects, printable
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.trees import Trees
from thread_replay.workspace.git.working_form import working_patch

_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_ASKS_FOR_AN_ANSWER = re.compile(
    r"[?\uff1f\u061f]|\b(explain|describe|summari[sz]e|(tell|show) me|let me know)\b"
    r"|(^|[.:;!,]\s|\band\s)\W{0,9}(what|why|how|where|who|list)\b",
    re.IGNORECASE | re.MULTILINE,
)


def decided_by_patch(task: Task, run: Run, patch: Path | None, *, reference_broke_tests: bool) -> PatchRuling:
    """How a result's patch settles its comparison with no review, if it does. It reads files.

    An empty patch loses to a reference that did the work. The same patch ties, unless there are answers to judge too.
    """
    reference = known_reference(task)
    if run.state != "done" or not (reference and reference.files and reference.patch_path and patch):
        return None
    if not run.files:
        return None if reference_broke_tests else "empty patch"
    if any(_ASKS_FOR_AN_ANSWER.search(prompt.request) for prompt in task.prompts):
        return None
    # Both are written by the same git command.
    comparable = run.files == reference.files and patch.exists() and reference.patch_path.exists()
    return "same patch" if comparable and patch.read_bytes() == reference.patch_path.read_bytes() else None


@dataclass(frozen=True)
class Versions:
    """A private repository that holds a task's baseline, and makes its other trees. Its methods block."""

    trees: Trees
    baseline: str
    working_patches: Mapping[Path, Path] = field(default_factory=dict)
    """For a reference's patch, which is of stored files, the same change in the form that a result has."""

    @classmethod
    async def of(cls, job: Job) -> Versions:
        """Make the repository in the batch's work folder, which no agent can read and which goes with the batch."""
        task, work_folder = job.task, job.batch.work_folder
        base = await job.context.bases.of(task)
        git = await to_thread.run_sync(copy_without_objects, base.folder, work_folder / "versions" / job.spec.id)
        recorded = task.reference.patch_path if task.reference else None
        if not (recorded and base.converted):
            return cls(Trees(git), base.tree)
        working = work_folder / "references" / f"{digest((task.id, recorded))}.diff"
        async with job.context.locks[str(working)]:
            if not working.exists():
                await to_thread.run_sync(lambda: write_bytes(working, working_patch(task, recorded, job.caller.env)))
        return cls(Trees(git), base.tree, {recorded: working})

    def patched(self, patch: Path | None) -> str:
        """The tree of the baseline with this patch applied."""
        change = self.working_patches.get(patch, patch).read_bytes() if patch else b""
        return self.trees.with_patch(self.baseline, change)

    def diff(self, tree: str) -> bytes:
        """The change from the baseline, for reading: in one form whatever made the tree, and with all readable files.

        Git takes a file for binary if its attributes say so or it has one NUL, and either could hide a change.
        """
        diff = partial(self.trees.git.raw, "diff-tree", "-r", "-p", "-M", self.baseline, tree)
        files = file_changes(diff())
        as_text = file_changes(diff("--text")) if any("binary" in file.remarks for file in files) else files
        return b"".join(
            _if_readable(text.section) or file.section if "binary" in file.remarks else file.section
            for file, text in zip(files, as_text, strict=True)
        )

    def new_tests(self, tree: str) -> list[str]:
        """The test files that `tree` adds or changes."""
        changed = self.trees.git.fields("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", self.baseline, tree)
        return [printable(path) for path in changed if is_test(path)]

    def with_tests_of(self, tree: str, donor: str) -> str:
        """`tree` with the donor's test files in place of all of its own."""
        return self.trees.with_changes(tree, tree, donor, only=is_test)

    def write(self, tree: str, folder: Path) -> None:
        """Turn the baseline in `folder` into `tree`, leaving alone what a setup did to other files."""
        self.trees.write(self.baseline, tree, folder)


def _if_readable(diff: bytes) -> bytes | None:
    """A file's diff without NULs, if it is of text. One byte in ten of an image or archive is a control character."""
    hunks = diff.partition(b"\n@@ ")[2]
    controls = len(hunks) - len(hunks.translate(None, _CONTROL_BYTES))
    is_text = controls <= len(hunks) // 200 and hunks.count(0) <= len(hunks) * 0.6  # half of UTF-16 is NUL
    return diff.replace(b"\0", b"") if is_text else None
