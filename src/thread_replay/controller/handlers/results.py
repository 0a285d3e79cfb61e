"""Keeping a run's result."""

import shlex
from contextlib import suppress
from pathlib import Path

from anyio import to_thread
from pydantic import Field

from thread_replay.api.results import (
    Applied,
    ApplyRequest,
    Branches,
    BranchesRequest,
    Recreated,
    RecreateRequest,
)
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.base import Stored
from thread_replay.records.caller import Caller
from thread_replay.records.plans import RunSpec
from thread_replay.records.tasks import Task
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import read_record, write_record
from thread_replay.workspace.git.branches import local_branches
from thread_replay.workspace.git.checkouts import find_repository
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.results import put_on_branch, recreate, with_all_decrypted

KEPT_FILE = "kept.json"


class Kept(Stored):
    """kept.json: the branches that a run's result was put on."""

    branches: list[str] = Field(default_factory=list)


async def apply(service: Service, caller: Caller, request: ApplyRequest) -> Applied:
    batch, spec, task, patch = await _result(service, caller, request.run)
    if not patch:
        raise Refusal(f"Run {spec.id} changed no files.", "Its reply is in the comparison.")
    run, branch = batch.runs[spec.id], request.branch or f"replay/{spec.id}"
    unfinished = "" if run.state == "done" else f" The run did not finish ({run.state})."
    maker = spec.contender and spec.contender.label
    message = f"{task.title}\n\nMade by {maker} in Thread Replay run {spec.id}.{unfinished}\n"
    commits = await to_thread.run_sync(put_on_branch, task, patch, branch, message, caller.env)
    assert task.repo
    await to_thread.run_sync(_note_branch, batch, spec.id, branch)
    next_step = f"Review the branch, then merge it or run `git switch {shlex.quote(branch)}`.{unfinished}"
    if submodules := ", ".join(str(folder) for folder in commits if folder != task.repo):
        next_step += f" These submodules have that branch too, so run `git submodule update` after: {submodules}."
    return Applied(branch=branch, commit=commits[task.repo], repo=task.repo, files=run.files, next_step=next_step)


def kept_on(service: Service, batch: Batch, run: str) -> list[str]:
    """The branches that a run's result was put on, and that are still there. It blocks."""
    family = (batch.folder.with_name(record.id) for record in service.store.family_of(batch.id))
    paths = filter(Path.exists, (folder / "runs" / run / KEPT_FILE for folder in family))
    names = dict.fromkeys(name for path in paths for name in read_record(path, Kept).branches)
    repo = batch.task_of(batch.specs[run]).repo
    return [name for name in names if repo and repo.is_dir() and Git(repo).commit(f"refs/heads/{name}")]


def _note_branch(batch: Batch, run: str, branch: str) -> None:
    with suppress(OSError):  # the branch is made, whether or not there is room to note it
        earlier = batch.output(run, KEPT_FILE, Kept) or Kept()
        write_record(batch.run_folder(run) / KEPT_FILE, Kept(branches=[*earlier.branches, branch]))


async def recreate_workspace(service: Service, caller: Caller, request: RecreateRequest) -> Recreated:
    _, _, task, patch = await _result(service, caller, request.run)
    folder = caller.path(request.folder).resolve()
    await to_thread.run_sync(recreate, task, patch, folder, caller.env)
    return Recreated(folder=folder, next_step="The result is there as uncommitted changes. No setup command was run.")


async def branches(service: Service, caller: Caller, request: BranchesRequest) -> Branches:
    repo = await to_thread.run_sync(find_repository, caller, request.repo)
    return Branches(repo=repo, branches=await to_thread.run_sync(local_branches, repo))


async def _result(service: Service, caller: Caller, prefix: str) -> tuple[Batch, RunSpec, Task, bytes]:
    record, run = service.store.find_run(prefix)
    batch = await service.batch(record.id)
    path = batch.patch_path(run)
    if path is None or not batch.runs[run].ended:
        raise Refusal(f"Run {run} has no result: it is {batch.runs[run].state}.", "Choose a run that has a patch.")
    task = batch.tasks[batch.specs[run].task]
    if batch.runs[run].saw_decrypted:
        task = await to_thread.run_sync(with_all_decrypted, task, batch.runs[run].files, caller.env)
    return batch, batch.specs[run], task, path.read_bytes()
