"""Hold off idle sleep while a batch runs. Closing the lid still sleeps, and time limits then stand still."""

import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL

from thread_replay.records.caller import Caller
from thread_replay.workspace.processes import child_process

# Each holds its assertion for as long as `cat` runs, and `cat` ends when we do, however we end.
_INHIBITORS = {
    "caffeinate": ("-i", "cat"),
    "systemd-inhibit": ("--what=idle", "--who=Thread Replay", "--why=A batch is running", "cat"),
}


@asynccontextmanager
async def keep_awake(caller: Caller) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for name, arguments in _INHIBITORS.items():
            if program := shutil.which(name, path=caller.env.get("PATH", "")):
                inhibitor = child_process([program, *arguments], cwd=Path("/"), env=caller.env, stderr=DEVNULL)
                with suppress(OSError):  # a batch is worth more than staying awake for it
                    await stack.enter_async_context(inhibitor)
        yield
