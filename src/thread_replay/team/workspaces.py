"""A workspace that lasts: for a worker, for the leader or for one run of `verify`.

An agent can write its workspace's git config and hooks. So once it has had the chance, git runs there only in the
sandbox, and commits come and go as files that we treat as data.
"""

from __future__ import annotations

import os
import shlex
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.codex.sandbox import Finished, run_sealed
from thread_replay.engine.context import BatchContext
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.tasks import Task
from thread_replay.storage.files import write_bytes
from thread_replay.team.branches import INTEGRATION, Branches
from thread_replay.workspace.dependencies.activation import variables_for
from thread_replay.workspace.git.commands import Git, GitError
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.snapshots import ignore_rule
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.seal import Seal

PULL = f"git pull team {INTEGRATION}"
NOTES = "notes.md"
GIT_SECONDS = 120
WORKSPACE_ERRORS = (Refusal, RunFailed, GitError, OSError)
"""What can go wrong in a workspace or with git, short of a fault of ours."""
_BUNDLE, _PACK = "integration.bundle", "commits.pack"

# Git would commit a nested repository, such as a scaffolder makes, as a link to nowhere. So it becomes a plain folder.
_HAND_IN = """\
find . \\( -path ./.git {submodules} \\) -prune -o -name .git -prune -print | while IFS= read -r nested; do
  folder=${{nested%/.git}}
  git check-ignore -q "$folder" || grep -qsxF "\tpath = ${{folder#./}}" .gitmodules ||
    {{ rm -rf "$nested"; git update-index --force-remove "$folder"; }}
done
test -z "$(git ls-files --unmerged)" && git add --all -- . {excluded} && {{
  git diff --cached --quiet && ! git rev-parse -q --verify MERGE_HEAD || git commit -q --no-verify -m {message}
}}
committed=$?
printf 'HEAD\\n^{base}\\n' | git pack-objects -q --revs --stdout > {pack} && git rev-parse HEAD && exit $committed
"""


@dataclass(frozen=True)
class WorkerWorkspace:
    files: Workspace
    context: BatchContext
    branches: Branches

    @classmethod
    async def create(
        cls, context: BatchContext, branches: Branches, folder: Path, branch: str, author: str
    ) -> WorkerWorkspace:
        """Make a workspace at the team's base, so that the unsealed setup meets only the user's files."""
        batch = context.batch
        task = batch.plan.tasks[0]
        assert task.repo
        base, name = await context.bases.of(task), task.repo.name

        def make() -> Workspace:
            batch.slots.release(folder)
            slot = batch.slots.take(folder) if folder.is_relative_to(batch.work_folder) else folder / "open"
            workspace = Workspace.create(folder, slot, base, name, branch)
            git = Git(workspace.repository)
            git("remote", "add", "team", workspace.slot / _BUNDLE)
            git("config", "pull.rebase", "false")
            git("config", "user.name", author)
            return workspace

        return cls(await to_thread.run_sync(make), context, branches)

    @property
    def task(self) -> Task:
        """Any of the team's tasks: they differ only in their briefs."""
        return self.context.batch.plan.tasks[0]

    async def seal(self) -> Seal:
        workspace = self.files
        workspace.check_intact()
        workspace.temporary.mkdir(exist_ok=True)
        preparation, access = self.task.preparation, await self.context.access()
        variables = variables_for(workspace, preparation.projects)
        return Seal(workspace, workspace.root, access, network=preparation.network, variables=variables)

    async def run(self, command: str, seconds: float = GIT_SECONDS) -> Finished:
        return await run_sealed(self.context.caller, await self.seal(), command, seconds)

    async def check_out(self, commit: str) -> None:
        if commit != self.branches.base:
            pack = self._put(_PACK, await to_thread.run_sync(self.branches.pack, commit))
            done = await self.run(f"git unpack-objects -q < {shlex.quote(str(pack))} && git reset -q --hard {commit}")
            if done.exit_code != 0:
                raise RunFailed("workspace", f"Commit {commit[:12]} could not be checked out: {done.output[-500:]}")

    async def offer_integration(self) -> None:
        """Make the integration branch's tip what `PULL` brings."""
        self._put(_BUNDLE, await to_thread.run_sync(self.branches.bundle))

    async def hand_in(self, branch: str, message: str) -> str:
        """Move `branch` to the workspace's work, of which what was left uncommitted gets `message`."""
        head, whole = await to_thread.run_sync(self.branches.head, branch), False
        with suppress(*WORKSPACE_ERRORS):
            head, whole = await self._commits(message)
        if not whole:  # its git is broken, or halfway through a merge, but the files can still be read
            patch = await to_thread.run_sync(lambda: self._patch(in_submodules=False))
            head = await to_thread.run_sync(self.branches.commit_patch, patch, head, message)
        await to_thread.run_sync(self.branches.move, branch, head)
        if self.files.submodules:
            await self._keep_submodule_edits(branch)
        return head

    def read(self, name: str) -> bytes:
        """Read a file that an agent left, without following a link or waiting on a pipe."""
        with os.fdopen(os.open(self.files.slot / name, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read() or b""

    async def _keep_submodule_edits(self, branch: str) -> None:
        """Save the edits inside submodules, which a branch cannot hold, as a patch, and tell the leader."""
        if patch := await to_thread.run_sync(lambda: self._patch(in_submodules=True)):
            batch = self.context.batch
            path = batch.folder / "submodules" / f"{branch}.diff"
            await to_thread.run_sync(write_bytes, path, patch)
            names = ", ".join(change.path for change in file_changes(patch))
            command = shlex.join(["git", "apply", str(path)])
            batch.report(f"{branch} changed {names} in a submodule, which no merge takes. `{command}` adds it.")

    def _patch(self, *, in_submodules: bool) -> bytes:
        trees, baseline = self.files.trees, self.files.baseline_tree
        tree = self.files.capture().tree
        return trees.diff(
            baseline, trees.with_changes(baseline, baseline, tree, lambda p: self._in_submodule(p) == in_submodules)
        )

    def _in_submodule(self, path: str) -> bool:
        return any(path.startswith(f"{folder}/") for folder in self.files.submodules)

    async def _commits(self, message: str) -> tuple[str, bool]:
        workspace = self.files
        from_setup = await to_thread.run_sync(self._left_by_setup)
        left_out = [path for path in (*from_setup, *workspace.submodules) if not self._in_submodule(path)]
        script = _HAND_IN.format(
            submodules=" ".join(f"-o -path {shlex.quote('.' + ignore_rule(path))}" for path in workspace.submodules),
            excluded=shlex.join(f":(exclude,literal){path}" for path in left_out),
            message=shlex.quote(message),
            base=self.branches.base,
            pack=shlex.quote(str(workspace.slot / _PACK)),
        )
        done = await self.run(script)
        head = done.output.strip().rpartition("\n")[2]
        return await to_thread.run_sync(self.branches.unpack, self.read(_PACK), head), done.exit_code == 0

    def _left_by_setup(self) -> list[str]:
        """The files that the setup changed, and the agent has not. Git ignores the included ones anyway."""
        workspace = self.files
        if workspace.prepared_tree == workspace.baseline_tree:
            return []
        changed = workspace.trees.changed_files(workspace.baseline_tree, workspace.prepared_tree)
        return sorted(set(changed) - {*workspace.included, *workspace.capture().files})

    def _put(self, name: str, data: bytes) -> Path:
        """Put a file in the slot. It is renamed into place, as writing would follow a link that an agent left."""
        with tempfile.NamedTemporaryFile(dir=self.files.slot, delete=False) as file:
            file.write(data)
        return Path(file.name).replace(self.files.slot / name)
