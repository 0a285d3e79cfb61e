"""How much evidence the rule will probably take. `models` counts the contenders, without the control."""

from collections.abc import Sequence
from functools import cache
from math import ceil

from thread_replay.verdict.betting import (
    CAUTION,
    IMAGINED_KNOWN,
    IMAGINED_SQUARE,
    IMAGINED_TASKS,
    MOST_STAKE,
    Score,
    bar_for,
    log_wealth,
)
from thread_replay.verdict.costs import FIRST_LOOK, NEXT_LOOK

LIKELY_CONTROL_RUNS = FIRST_LOOK + NEXT_LOOK
FARTHEST = 2000
"""No forecast goes beyond this many tasks."""
LIKELY_TO_DROP = 25
"""The tasks that it takes to drop a model that is plainly worse."""
SPARE = 1.5
"""The mean number of tasks settles only about half of all batches, and this many times it settles most."""


@cache
def fewest_tasks(margin: float, models: int) -> int:
    """The tasks on which a model that always ties is shown to be good enough. Only wins can make it fewer."""
    path = log_wealth(((str(task), 0, 1) for task in range(FARTHEST)), margin, allowed=margin)
    return next((count for count, wealth in enumerate(path, 1) if wealth >= bar_for(models)), FARTHEST)


def ties_would_settle(threads: Sequence[str], margin: float, models: int) -> bool:
    """Whether a model that always ties is shown to be good enough on tasks from these threads, in this order."""
    return max(log_wealth(((thread, 0, 1) for thread in threads), margin, allowed=margin), default=0) >= bar_for(models)


def likely_tasks(margin: float, models: int) -> int:
    """The tasks that an equal model takes, with a reviewer that is right four times in five. Each has a known pair."""
    return max(_tasks_to_gain(bar_for(models), [], margin) or FARTHEST, fewest_tasks(margin, models))


def likely_runs(margin: float, models: int, tasks: int) -> list[float]:
    """The expected runs of each contender, cheapest first, if each is as likely to be equal as plainly worse."""
    own = (min(likely_tasks(margin, models), tasks) + min(LIKELY_TO_DROP, tasks)) / 2
    return [own / 2**place for place in range(models)]


def tasks_to_settle(scores: Sequence[Score], margin: float, models: int) -> int | None:
    """The further tasks that would probably show a model to be good enough. None if no likely number would."""
    wealth = [0, *log_wealth(scores, margin, allowed=margin)][-1]
    tasks = _tasks_to_gain(bar_for(models) - wealth, scores, margin)
    return tasks and ceil(SPARE * tasks)


def _tasks_to_gain(distance: float, scores: Sequence[Score], margin: float) -> int | None:
    """Wald's approximation, with the scores so far joined by those imagined for an equal model."""
    gains, imagined = [score + margin * known for _, score, known in scores], margin * IMAGINED_KNOWN
    count = len(gains) + IMAGINED_TASKS
    mean = (sum(gains) + IMAGINED_TASKS * imagined) / count
    square = (sum(gain**2 for gain in gains) + IMAGINED_TASKS * (IMAGINED_SQUARE + imagined**2)) / count
    stake = min(CAUTION * imagined / square, MOST_STAKE)
    growth = stake * mean - stake**2 * square / 2
    return max(ceil(distance / growth), 1) if growth * FARTHEST > max(distance, 0) else None
