"""Two small processes that look after Codex when we cannot.

The watchdog holds Codex still while our process is suspended: Codex's own budget ignores cached input, so it cannot
hold a limit alone. The janitor deletes a run's thread from the person's history if we, or that Codex, are killed.
"""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL

import anyio

from thread_replay.agents.codex.binary import find_codex
from thread_replay.records.caller import Caller
from thread_replay.workspace.ticks import ticking

BEAT_SECONDS, SILENCE_SECONDS = 0.1, 0.5
CLEAN_UP_SECONDS = 5

# When we end or die its input closes, and it lets Codex go, which then ends too.
_WATCH = """
import os, select, signal, sys
group, silence, beat = int(sys.argv[1]), float(sys.argv[2]), True
while beat:
    if held := not select.select([0], [], [], silence)[0]:
        os.killpg(group, signal.SIGSTOP)
    beat = os.read(0, 4096)
    if held:
        os.killpg(group, signal.SIGCONT)
"""
# When its input closes, it deletes the thread on the last line. The run's Codex may take a moment to let go of that.
_CLEAN_UP = """
while read -r line; do thread=$line; done
[ -z "$thread" ] || for wait in 1 2 4 8; do sleep $wait; "$0" delete --force "$thread" && break; done
"""


@asynccontextmanager
async def watched(group: int) -> AsyncIterator[None]:
    """Inside the block, this process group runs only while our event loop does."""
    command = [sys.executable, "-I", "-S", "-c", _WATCH, str(group), str(SILENCE_SECONDS)]
    listening, beating = os.pipe()
    os.set_blocking(beating, False)

    def beat(late: float) -> None:
        with suppress(OSError):
            os.write(beating, b".")

    watchdog = None
    try:
        watchdog = await anyio.open_process(
            command, stdin=listening, stdout=DEVNULL, stderr=DEVNULL, cwd="/", start_new_session=True
        )
        with ticking(BEAT_SECONDS, beat):
            yield
    finally:
        os.close(listening)
        os.close(beating)
        if watchdog:
            with anyio.CancelScope(shield=True):
                await watchdog.aclose()


@asynccontextmanager
async def janitor(caller: Caller) -> AsyncIterator[Callable[[str], object]]:
    """Yield a function that names the thread to delete once the block is left, or we die. An empty name means none."""
    env = caller.env | {"CODEX_HOME": str(caller.codex_home), "PATH": f"{caller.env.get('PATH', '')}:{os.defpath}"}
    command = ["/bin/sh", "-c", _CLEAN_UP, str(find_codex(caller))]
    listening, naming = os.pipe()
    process = None
    try:
        process = await anyio.open_process(
            command, stdin=listening, stdout=DEVNULL, stderr=DEVNULL, cwd="/", env=env, start_new_session=True
        )
        yield lambda thread: os.write(naming, f"{thread}\n".encode())
    finally:
        os.close(listening)
        os.close(naming)
        if process:
            with anyio.move_on_after(CLEAN_UP_SECONDS, shield=True):
                await process.wait()
