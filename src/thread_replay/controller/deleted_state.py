"""What happens when the state folder is deleted under a running batch: spending ends, and the next call is told."""

import os
import time
from contextlib import suppress
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.engine.queue import Queue
from thread_replay.errors import Refusal
from thread_replay.paths import lock_file
from thread_replay.records.usage import dollars
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.slots import Slots

CHECK_SECONDS = 0.2
_NOTE = "deleted-during-a-batch.txt"


async def leave_if_deleted(batch: Batch, queue: Queue) -> None:
    """Exit at once if the state folder is deleted during the batch. The agents exit when their input closes."""
    state = batch.state_folder
    with suppress(FileNotFoundError), lock_file(state).open("rb") as lock:
        while _is_still_at(lock.fileno(), lock_file(state)):
            if batch.ended:
                return
            await anyio.sleep(CHECK_SECONDS)
    running = {batch.id: batch} | {name: scheduler.batch for name, scheduler in queue.schedulers.items()}
    spent = ", ".join(f"batch {each.id} had spent {dollars(each.spent_usd)}" for each in running.values())
    note = f"The state folder {state} was deleted while agents were running, so they were stopped. By then, {spent}."
    if state.exists():
        time.sleep(CHECK_SECONDS)  # blocks on purpose, so that nothing is written while the deletion goes on
    with suppress(OSError):
        write_bytes(state / _NOTE, note.encode())
    os._exit(0)


def _is_still_at(descriptor: int, path: Path) -> bool:
    """True while the open file is at `path`. A file manager deletes a folder by moving it."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)


async def report_deletion(state: Path) -> None:
    """Refuse the first call after such an exit, and say what had been spent."""
    try:
        note = (state / _NOTE).read_text()
        (state / _NOTE).unlink()
    except OSError:
        return
    await to_thread.run_sync(Slots.of(state).tidy)
    raise Refusal(note, "Its results went with the folder, and nothing restarts. Call again to go on without them.")
