"""Child processes that never outlive their use."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import IO

import anyio
import psutil
from anyio.abc import Process as Child

from thread_replay.records.runs import Process

GRACE_SECONDS = 3
OWNER = "THREAD_REPLAY_WORKSPACE"
"""The variable that marks a setup command and all that it starts. Its value is the workspace's private folder."""


@asynccontextmanager
async def child_process(
    command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str], stderr: int | IO[bytes]
) -> AsyncIterator[Child]:
    """Start a program. On the way out it is asked to end, and then it and all its descendants are killed."""
    child = await anyio.open_process(
        command, cwd=cwd, env=env, stdin=PIPE, stdout=PIPE, stderr=stderr, start_new_session=True
    )
    try:
        yield child
    finally:
        with anyio.CancelScope(shield=True):
            # Agents put each command in a process group of its own, so the tree is listed while it is still whole.
            family = _family(child.pid) if child.returncode is None else []
            with suppress(ProcessLookupError):
                child.terminate()
            with anyio.move_on_after(GRACE_SECONDS):
                await child.wait()
            _kill(family)
            await child.aclose()


def identify(pid: int) -> Process | None:
    try:
        return Process(pid=pid, started=psutil.Process(pid).create_time())
    except psutil.Error:
        return None


def sweep(recorded: Process) -> None:
    """Kill a process that a crashed controller left behind, if that pid still is that process."""
    found = identify(recorded.pid)
    if found and abs(found.started - recorded.started) < 1:
        family = _family(recorded.pid)
        _kill(family)
        psutil.wait_procs(family[:1], timeout=GRACE_SECONDS)


def end_strays(folder: Path, session: int | None = None, *, marked_by: str = OWNER) -> None:
    """Kill the processes whose variable `marked_by` leads into `folder`, and those in `session` but for its leader."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != session and (
                os.getsid(process.pid) == session  # asked first, since macOS keeps some environments to itself
                or Path(process.environ().get(marked_by, "")).is_relative_to(folder)
            ):
                process.kill()


def _family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
