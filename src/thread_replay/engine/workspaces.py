"""A run's workspace: made, prepared, sealed and, in the end, read as a patch and removed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.engine.preparing import Preparer
from thread_replay.errors import RunFailed
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.secrets import masked_bytes
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.dependencies.activation import variables_for
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.seal import Seal


@asynccontextmanager
async def open_workspace(job: Job, *, setup: bool = True, capture: bool = True) -> AsyncIterator[Workspace]:
    """Make a workspace at the task's baseline. However the block ends, the patch is kept and the files go."""
    folder, slots = job.batch.work_folder / job.spec.id, job.batch.slots
    try:
        job.show("Preparing the workspace")
        base = await job.context.bases.of(job.task)
        name = job.task.repo.name if job.task.repo else "project"
        workspace = await to_thread.run_sync(lambda: Workspace.create(folder, slots.take(folder), base, name))
        if setup:
            await set_up(job, workspace)
        try:
            yield workspace
        finally:
            if capture:
                with anyio.CancelScope(shield=True):
                    await to_thread.run_sync(keep_patch, job.batch, job.run, workspace)
    finally:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(slots.release, folder)


async def set_up(job: Job, workspace: Workspace) -> None:
    preparer = preparer_of(job, workspace)
    await preparer.prepare()
    job.run.notes += preparer.notes


def preparer_of(job: Job, workspace: Workspace) -> Preparer:
    return Preparer(job.context, job.task, workspace, job.folder / "setup.log", job.observe, job.show)


async def seal_of(job: Job, workspace: Workspace, *, read_only: bool = False) -> Seal:
    cwd = workspace.root / job.task.subfolder
    if not cwd.resolve().is_relative_to(workspace.root.resolve()):
        raise RunFailed("workspace", f"The starting folder {job.task.subfolder} leads out of the repository.")
    cwd.mkdir(parents=True, exist_ok=True)
    network = job.task.preparation.network and not read_only
    variables = variables_for(workspace, job.task.preparation.projects)
    return Seal(workspace, cwd, await job.context.access(), network=network, read_only=read_only, variables=variables)


def mask_evidence(workspace: Workspace, task: Task) -> None:
    """Mask the keys in the files that were put out for a reviewer, and in those that the work under review changes."""
    root, git = workspace.root, Git(workspace.root)
    changed = {root / name: name for name in (task.reference.files if task.reference else ())}
    for path in (*workspace.temporary.rglob("*"), *changed):
        if not (path.is_file() and path.resolve().is_relative_to(workspace.slot.resolve())):
            continue
        content = path.read_bytes()
        is_binary = path in changed and b"\0" in content
        if not is_binary and (safe := masked_bytes(content)) != content:
            path.write_bytes(safe)
            if path in changed and (committed := git.maybe("rev-parse", "--verify", f"HEAD:{changed[path]}")):
                git("replace", "--force", committed, git("hash-object", "-w", "--stdin", stdin=safe))  # for `git show`


def keep_patch(batch: Batch, run: Run, workspace: Workspace) -> None:
    def keep() -> None:
        captured = workspace.capture()
        write_bytes(batch.run_folder(run.id) / "patch.diff", captured.patch)
        run.files, run.tree, run.ignored_files = captured.files, captured.tree, captured.ignored[:50]
        run.notes += [f"{name} was left out of the patch for its size." for name in captured.too_large[:50]]

    batch.disk_reserve.write(keep)
