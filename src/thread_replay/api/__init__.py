"""The operations that clients rely on, with their requests and results. Add names freely; rename none."""

from typing import Any

from thread_replay.api.base import Operation
from thread_replay.api.batches import BATCHES, START, STATUS, STOP
from thread_replay.api.comparisons import COMPARE
from thread_replay.api.previews import PREVIEW
from thread_replay.api.threads import INSPECT, MODELS, THREADS
from thread_replay.api.upkeep import DOCTOR, QUIT

OPERATIONS: list[Operation[Any, Any]] = [
    *(THREADS, INSPECT, MODELS, PREVIEW, START, STATUS, STOP, COMPARE, BATCHES),
    *(DOCTOR, QUIT),
]
