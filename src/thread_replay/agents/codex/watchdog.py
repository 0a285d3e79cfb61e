"""Hold Codex still while we cannot read its usage, as when our process is suspended.

Its own budget ignores cached input, so it cannot hold a limit alone. A second process listens for our heartbeat.
"""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL

import anyio

from thread_replay.workspace.ticks import ticking

BEAT_SECONDS, SILENCE_SECONDS = 0.1, 0.5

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
