"""How long a run may take."""

import math

from thread_replay.records.tasks import Task

TIMES_THE_ORIGINAL = 3
MOST_MINUTES = 360
"""A thread's time can include hours of waiting for the person's approval."""
STEP_MINUTES = 5


def scaled_seconds(task: Task, least_minutes: float) -> float:
    """A slower model, or a busier machine, must be able to finish what the original agent did."""
    original = (task.reference and task.reference.seconds) or 0
    minutes = math.ceil(TIMES_THE_ORIGINAL * original / 60 / STEP_MINUTES) * STEP_MINUTES
    return max(min(minutes, MOST_MINUTES), least_minutes) * 60
