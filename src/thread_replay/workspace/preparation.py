"""What the user asked to have in a workspace: their included files, and their setup command."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from subprocess import STDOUT

import anyio

from thread_replay.errors import RunFailed
from thread_replay.records.base import digest
from thread_replay.records.tasks import Task
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.processes import OWNER, child_process, end_strays

SETUP_SECONDS = 20 * 60


async def run_setup(
    workspace: Workspace, task: Task, env: Mapping[str, str], log: Path, on_spawn: Callable[[int], None]
) -> None:
    """Run the user's setup command in a workspace. It is their own, so it runs outside the sandbox."""
    # Scripts written for Codex's own worktrees expect bash, and these two variables.
    env = {**env, "CODEX_SOURCE_TREE_PATH": str(task.repo or ""), "CODEX_WORKTREE_PATH": str(workspace.root)}
    env[OWNER] = str(workspace.folder)
    shell = shutil.which("bash", path=env.get("PATH")) or "/bin/sh"
    command = [shell, "-ec", f'exec </dev/null >"$0" 2>&1\n{task.preparation.command}', str(log)]
    async with child_process(command, cwd=workspace.root, env=env, stderr=STDOUT) as child:
        on_spawn(child.pid)
        try:
            with anyio.move_on_after(SETUP_SECONDS):
                await child.wait()
        finally:  # what it left running is not sealed, and could run what a model writes next
            end_strays(workspace.folder, session=child.pid)
        if child.returncode is None:
            raise RunFailed("setup", f"The setup command took over {SETUP_SECONDS // 60} minutes. See {log}.")
        if child.returncode:
            raise RunFailed("setup", f"The setup command exited with status {child.returncode}. See {log}.")


def is_plain_file(repo: Path, name: str) -> bool:
    """True for a readable file whose path passes through no link, which could lead out of the checkout."""
    path = repo / name
    return _is_direct(repo, name) and path.is_file() and os.access(path, os.R_OK)


def stamp(repo: Path, names: Sequence[str]) -> str:
    """A digest of the files' sizes and times. A hash of their content could give a short secret away."""
    stats = [(repo / name).stat() if is_plain_file(repo, name) else None for name in names]
    return digest([stat and (stat.st_size, stat.st_mtime_ns) for stat in stats])


def _is_direct(root: Path, name: str) -> bool:
    return Path(os.path.realpath(root / name)) == Path(os.path.realpath(root), name)


def include_files(task: Task, root: Path) -> None:
    repo, preparation = task.repo, task.preparation
    if not (repo and preparation.included_files):
        return
    if preparation.included_stamp not in (None, stamp(repo, preparation.included_files)):
        raise RunFailed("setup", f"An included file in {repo} has changed since the preview. Preview again.")
    for name in preparation.included_files:
        target = root / name
        if not _is_direct(root, name):
            raise RunFailed("setup", f"{name} cannot be included: in the start commit, its path passes through a link.")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repo / name, target)
