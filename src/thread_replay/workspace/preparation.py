"""Make a workspace ready to work in."""

from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import STDOUT

import anyio

from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Task
from thread_replay.workspace.processes import child_process
from thread_replay.workspace.worktrees import Workspace

SETUP_SECONDS = 20 * 60


async def prepare(
    workspace: Workspace, task: Task, env: Mapping[str, str], log: Path, on_spawn: Callable[[int], None]
) -> None:
    """Run the task's setup command. It is the user's own, so it runs outside the sandbox."""
    if not task.preparation.command:
        return
    command = ["/bin/sh", "-ec", f'exec </dev/null >"$0" 2>&1\n{task.preparation.command}', str(log)]
    async with child_process(command, cwd=workspace.root, env=env, stderr=STDOUT) as child:
        on_spawn(child.pid)
        with anyio.move_on_after(SETUP_SECONDS):
            await child.wait()
        if child.returncode is None:
            raise RunFailed("setup", f"The setup command took over {SETUP_SECONDS // 60} minutes. See {log}.")
        if child.returncode:
            raise RunFailed("setup", f"The setup command exited with status {child.returncode}. See {log}.")
