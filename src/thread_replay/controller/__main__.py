"""`python -m thread_replay.controller STATE`, which the client starts. Of several, one wins the lock and serves."""

import gc
import logging
import sys
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from thread_replay.paths import lock_file

ELECTION_SECONDS = 1


def main(state: Path) -> None:
    try:
        # Waiting a moment lets a controller that is on its way out hand over.
        lock = FileLock(lock_file(state), mode=0o600).acquire(timeout=ELECTION_SECONDS)
    except Timeout:
        return
    with lock:
        gc.disable()  # what is imported stays, so searching it for garbage would only delay the first answer
        from thread_replay.controller.server import serve  # many clients may start one, and only the winner needs this

        gc.freeze()
        gc.enable()
        logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        anyio.run(serve, state)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
