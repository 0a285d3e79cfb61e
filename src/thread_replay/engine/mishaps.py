"""Notice what goes wrong around a conversation, so that its model is not blamed for it.

An agent rides out a lost network by trying again, and a full disk looks to it like any failed command. Either would
otherwise end as the model's timeout, or as its poor result.
"""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from thread_replay.agents.protocol import Activity, Answered, Event, Lost, Prompted, Used
from thread_replay.errors import RunFailed

EXCUSING_SHARE = 0.1  # of the time limit
SILENT_SECONDS = 600  # a request that says nothing for this long is not being worked on
SLEEP_SECONDS = 30
NO_SPACE = "No space left on device"
FULL_BYTES, NEARLY_FULL_BYTES = 2**18, 2**30


class Mishaps:
    def __init__(self, clock: Callable[[], float], workspaces: Path) -> None:
        self._clock, self._workspaces = clock, workspaces
        self._heard_at = clock()
        self._wall_offset = time.time() - time.monotonic()  # it grows while the machine sleeps
        self._lost_seconds = 0.0
        self._retrying = self._requesting = False

    def notice(self, event: Event) -> None:
        """Count the time before and after each retry as lost, and raise RunFailed if the disk has filled up."""
        if not isinstance(event, Prompted | Used | Lost | Answered | Activity):
            return
        kind, text = (event.kind, event.text) if isinstance(event, Activity) else (None, "")
        is_retry, now = kind == "retry" or isinstance(event, Lost), self._clock()
        if is_retry or self._retrying:
            self._lost_seconds += now - self._heard_at
        self._heard_at, self._retrying = now, is_retry
        self._requesting = kind == "output" or isinstance(event, Prompted | Answered)
        if kind == "output" or isinstance(event, Answered):
            self._check_disk(NEARLY_FULL_BYTES if NO_SPACE in text else FULL_BYTES)

    def timeout(self, seconds: float) -> RunFailed:
        """The failure of a conversation that ran out of time. It is the model's if nothing else explains it."""
        limit, silence = f"its time limit of {seconds / 60:g} minutes", self._clock() - self._heard_at
        is_cut_off = self._retrying or (self._requesting and silence > SILENT_SECONDS)
        if self._lost_seconds + (silence if is_cut_off else 0) > EXCUSING_SHARE * seconds:
            return RunFailed("network", f"The run passed {limit} after losing time to a provider that did not answer.")
        if time.time() - time.monotonic() - self._wall_offset > SLEEP_SECONDS:
            return RunFailed("machine", f"The machine slept during the run, which then passed {limit}.")
        return RunFailed("timeout", f"The run passed {limit} (`run_minutes`).")

    def _check_disk(self, least_bytes: int) -> None:
        if shutil.disk_usage(self._workspaces).free < least_bytes:
            raise RunFailed("disk", f"The disk that holds {self._workspaces} filled up during the run.")
