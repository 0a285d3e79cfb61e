"""A task's baseline, reference and results as git trees, so that they can be compared and mixed."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.records.tasks import Reference, Task
from thread_replay.scoring.weakening import is_test
from thread_replay.workspace.git import Git, printable
from thread_replay.workspace.trees import Trees


def known_reference(task: Task) -> Reference | None:
    """The reference, where there is a patch or an answer to set results against."""
    reference = task.reference
    if reference is None or reference.basis == "unknown" or (reference.basis == "reply" and not reference.reply):
        return None
    return reference


@dataclass(frozen=True)
class Versions:
    """Its methods block."""

    trees: Trees
    baseline: str

    @classmethod
    async def of(cls, job: Job) -> Versions:
        """In the batch's work folder, which no agent can read and which goes when the batch ends."""
        base = await job.context.bases.of(job.task)
        folder = job.batch.work_folder / "versions" / job.spec.id
        return cls(await to_thread.run_sync(Trees.create, folder, base.folder), base.tree)

    def patched(self, patch: Path | None) -> str:
        return self.trees.with_patch(self.baseline, patch.read_bytes() if patch else b"")

    def diff(self, tree: str) -> bytes:
        """For reading: in one form whatever made the tree, and without the contents of binary files."""
        return self.trees.git.raw("diff-tree", "-r", "-p", "-M", self.baseline, tree)

    def new_tests(self, tree: str) -> list[str]:
        changed = self.trees.git.fields("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", self.baseline, tree)
        return [printable(path) for path in changed if is_test(path)]

    def with_tests_of(self, tree: str, donor: str) -> str:
        """`tree` with the donor's test files in place of all of its own."""
        return self.trees.with_changes(tree, tree, donor, only=is_test)

    def write(self, tree: str, folder: Path) -> None:
        """Turn the baseline in `folder` into `tree`, leaving alone what a setup did to other files."""
        changed = self.trees.git.raw("diff-tree", "-r", "-z", "--name-only", self.baseline, tree)
        with self.trees.index(self.baseline) as index:
            git = Git(folder, index.env).with_env(
                GIT_DIR=self.trees.git.folder, GIT_WORK_TREE=folder, GIT_LITERAL_PATHSPECS="1"
            )
            if changed:
                git("restore", f"--source={tree}", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=changed)
