"""Draw a decision's tasks: fit editing turns, in a seeded order."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from random import Random
from typing import NamedTuple

from thread_replay.history.spending import Candidate
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import turn_tasks
from thread_replay.records.base import digest
from thread_replay.records.recent import Recent
from thread_replay.records.tasks import Task
from thread_replay.replay.decide.period import Period
from thread_replay.rewind.tasks import Rewound

MOST_REWOUND = 400
"""No more turns than this are looked at."""
ROUND = 12
SECONDS_IN_A_CALL = 35
"""Codex waits a minute for a tool, so no round of rewinding begins later than this in its call."""
REWOUND = Recent[Rewound](seconds=20 * 60)
"""The turns that previews have rewound, so that the next one goes on from there."""


@dataclass
class Draw:
    """The turns that were drawn, and those that were found unfit on the way."""

    found: list[Rewound] = field(default_factory=list)
    unfit: list[Task] = field(default_factory=list)
    covered_usd: float = 0
    """The period's spend on turns like those that were drawn."""
    spare: int = 0
    """About how many more fit turns the history holds."""
    rounds: int = 0
    """How often turns had to be rewound for it."""
    is_cut_short: bool = False
    """The call's time ran out before it had enough."""


class TaskCounts(NamedTuple):
    """How many tasks a switch takes at the fewest, how many it likely takes, and the most to plan."""

    fewest: int
    likely: int
    most: int


def draw_tasks(
    period: Period,
    goal: TaskCounts,
    is_comparable: Callable[[Candidate], bool],
    held: Collection[str],
    planner: Planner,
) -> Draw:
    """Draw tasks that a batch does not hold yet: the period's first, and earlier ones if those are too few. It blocks.

    A turn that a cheaper model did is no measure of today's, so those are drawn only where the others could decide
    nothing.
    """
    recent, earlier = (
        [turn for turn in in_seeded_order(turns) if turn.id not in held]
        for turns in (period.spending.candidates, period.earlier)
    )
    draw = Draw()
    for pool, is_recent, needed_below in (
        (list(filter(is_comparable, recent)), True, goal.most),
        (list(filter(is_comparable, earlier)), False, goal.likely),
        (list(filterfalse(is_comparable, recent)), True, goal.fewest),
        (list(filterfalse(is_comparable, earlier)), False, goal.fewest),
    ):
        if pool and len(draw.found) < needed_below:
            share = _draw_from(pool, goal, draw, planner)
            draw.covered_usd += share * _usd(pool) if is_recent else 0
    return draw


def in_seeded_order(turns: Sequence[Candidate]) -> list[Candidate]:
    """Shuffle turns by their ids alone, so that deciding again cannot fish for another answer.

    Every turn is as likely to come early as any other. But those of one thread are spaced evenly, since two of them
    tell less than two from different threads.
    """
    by_thread = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: digest(turn.id)):
        by_thread[turn.thread].append(turn)
    places: dict[str, float] = {}
    for thread, own in by_thread.items():
        offset = Random(thread).random()
        places |= {turn.id: (rank + offset) / len(own) for rank, turn in enumerate(own)}
    return sorted(turns, key=lambda turn: places[turn.id])


def _draw_from(pool: list[Candidate], goal: TaskCounts, draw: Draw, planner: Planner) -> float:
    """Add tasks from the start of `pool`, and return the share of its spend that they stand for."""
    rewound: list[Rewound] = []
    room, most = MOST_REWOUND - len(draw.found) - len(draw.unfit), goal.most - len(draw.found)
    last = min(len(pool), room)
    while len(rewound) < last and (lacking := most - sum(each.task.fitness == "sound" for each in rewound)) > 0:
        planner.report(f"Rewinding turns: {len(rewound)} of at most {last}")
        ahead = pool[len(rewound) : len(rewound) + max(lacking, ROUND)]
        if not all(_kept(turn, planner) for turn in ahead[:ROUND]):
            if draw.rounds and not planner.caller.in_person and time.monotonic() > planner.began + SECONDS_IN_A_CALL:
                draw.is_cut_short = True
                break
            _rewind_round(ahead, planner)
            draw.rounds += 1
        rewound += copy.deepcopy([found for turn in ahead[:ROUND] if (found := _kept(turn, planner))])
    fit = [each for each in rewound if _is_fit(each)]
    sound = [each for each in fit if each.task.fitness == "sound"]
    # A task with a caveat may lack something that its first agent had, so those are only used to make up the number.
    kept = sound if len(draw.found) + len(sound) >= goal.likely else fit
    draw.found += kept[:most]
    draw.unfit += [each.task for each in rewound if not _is_fit(each)]
    if not rewound:
        return 0
    draw.spare += len(pool) * len(fit) // len(rewound) - len(kept[:most])
    ids, tried = {each.task.id for each in kept}, pool[: len(rewound)]
    return _usd([turn for turn in tried if turn.id in ids]) / (_usd(tried) or 1)


def _rewind_round(ahead: list[Candidate], planner: Planner) -> None:
    """Rewind the first few turns. A thread is gone through once, so its turns further ahead are rewound too."""
    missing = [turn for turn in ahead if not _kept(turn, planner)]
    threads = {turn.thread for turn in ahead[:ROUND] if turn in missing}
    wanted = [turn for turn in missing if turn.thread in threads]
    for turn, found in zip(wanted, turn_tasks([turn.id for turn in wanted], planner, skip_blocked=True), strict=True):
        REWOUND.keep(_key(turn, planner), found)


def _kept(turn: Candidate, planner: Planner) -> Rewound | None:
    """The turn's task from the cache, unless its patches have been deleted since."""
    found = REWOUND.get(_key(turn, planner))
    return found if found and all(path.exists() for path in found.task.blobs) else None


def _key(turn: Candidate, planner: Planner) -> str:
    caller = planner.caller
    return Recent.key((str(turn), planner.store.folder, caller.setup, caller.moved), [caller.config_file])


def _is_fit(found: Rewound) -> bool:
    reference = found.task.reference
    return bool(found.task.fit_for_verdict and reference and reference.files and found.usage)


def _usd(turns: Sequence[Candidate]) -> float:
    return sum(turn.cost_usd or 0 for turn in turns)
