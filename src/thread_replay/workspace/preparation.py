"""Make a workspace ready to work in."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from subprocess import STDOUT

import anyio
from anyio import to_thread

from thread_replay.errors import RunFailed
from thread_replay.records.base import digest
from thread_replay.records.tasks import Preparation, Task
from thread_replay.workspace.processes import child_process
from thread_replay.workspace.worktrees import Workspace

SETUP_SECONDS = 20 * 60


async def prepare(
    workspace: Workspace, task: Task, env: Mapping[str, str], log: Path, on_spawn: Callable[[int], None]
) -> None:
    """Copy the included files and run the setup command, and keep both out of the patch."""
    if task.repo and task.preparation.included_files:
        await to_thread.run_sync(_include, task.repo, task.preparation, workspace.root)
    if task.preparation.command:
        await _set_up(workspace, task, env, log, on_spawn)
    await to_thread.run_sync(workspace.mark_prepared, task.preparation.included_files)


async def _set_up(
    workspace: Workspace, task: Task, env: Mapping[str, str], log: Path, on_spawn: Callable[[int], None]
) -> None:
    """The command is the user's own, so it runs outside the sandbox."""
    # Scripts written for Codex's own worktrees expect bash, and these two variables.
    env = {**env, "CODEX_SOURCE_TREE_PATH": str(task.repo or ""), "CODEX_WORKTREE_PATH": str(workspace.root)}
    shell = shutil.which("bash", path=env.get("PATH")) or "/bin/sh"
    command = [shell, "-ec", f'exec </dev/null >"$0" 2>&1\n{task.preparation.command}', str(log)]
    async with child_process(command, cwd=workspace.root, env=env, stderr=STDOUT) as child:
        on_spawn(child.pid)
        with anyio.move_on_after(SETUP_SECONDS):
            await child.wait()
        if child.returncode is None:
            raise RunFailed("setup", f"The setup command took over {SETUP_SECONDS // 60} minutes. See {log}.")
        if child.returncode:
            raise RunFailed("setup", f"The setup command exited with status {child.returncode}. See {log}.")


def is_plain_file(repo: Path, name: str) -> bool:
    """Whether it can be read without passing through a link, which could lead out of the checkout."""
    path = repo / name
    return _is_direct(repo, name) and path.is_file() and os.access(path, os.R_OK)


def stamp(repo: Path, names: Sequence[str]) -> str:
    """Changes when any of the files does. It reveals nothing of a secret, as a hash of a short one would."""
    stats = [(repo / name).stat() if is_plain_file(repo, name) else None for name in names]
    return digest([stat and (stat.st_size, stat.st_mtime_ns) for stat in stats])


def _is_direct(root: Path, name: str) -> bool:
    return Path(os.path.realpath(root / name)) == Path(os.path.realpath(root), name)


def _include(repo: Path, preparation: Preparation, root: Path) -> None:
    if preparation.included_stamp not in (None, stamp(repo, preparation.included_files)):
        raise RunFailed("setup", f"An included file in {repo} has changed since the preview. Preview again.")
    for name in preparation.included_files:
        target = root / name
        if not _is_direct(root, name):
            raise RunFailed("setup", f"{name} cannot be included: in the start commit, its path passes through a link.")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repo / name, target)
