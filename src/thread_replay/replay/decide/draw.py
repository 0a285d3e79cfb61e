"""Draw a decision's tasks: fit editing turns, in a seeded order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thread_replay.history.spending import Candidate
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import turn_tasks
from thread_replay.records.base import digest
from thread_replay.records.tasks import Task
from thread_replay.replay.decide.period import Period
from thread_replay.rewind.tasks import Rewound

MOST_TRIES = 2.5
"""At most this many turns are rewound for each task that is wanted."""
LEAST_ROUND = 16


@dataclass(frozen=True)
class Draw:
    found: list[Rewound]
    unfit: list[Task]
    covered_usd: float
    """The period's spend on turns like those that were drawn, by the share of the rewound ones that is fit."""


def draw_tasks(
    period: Period, wanted: int, fewest: int, is_comparable: Callable[[Candidate], bool], planner: Planner
) -> Draw:
    """Up to `wanted` tasks: the period's, and then earlier ones. It blocks.

    A turn that a cheaper model did is no measure of today's, so those are drawn only to reach the `fewest` that can
    decide. The order depends on nothing but a turn's id, so deciding again cannot fish for another answer.
    """
    recent, earlier = (
        sorted(turns, key=lambda turn: digest(turn.id)) for turns in (period.spending.candidates, period.earlier)
    )
    pools = [
        (list(filter(is_comparable, recent)), wanted, True),
        (list(filter(is_comparable, earlier)), wanted, False),
        ([turn for turn in recent if not is_comparable(turn)], fewest, True),
        ([turn for turn in earlier if not is_comparable(turn)], fewest, False),
    ]
    found, unfit, covered = list[Rewound](), list[Task](), 0.0
    for pool, goal, is_recent in pools:
        tries = round(MOST_TRIES * wanted) - len(found) - len(unfit)
        rewound = _rewind_until(pool[:tries], goal - len(found), planner)
        fit = {each.task.id for each in rewound if _is_fit(each)}
        found += [each for each in rewound if each.task.id in fit]
        unfit += [each.task for each in rewound if each.task.id not in fit]
        if is_recent and (tried_usd := _usd(pool[: len(rewound)])):
            covered += _usd(pool) * _usd([turn for turn in pool if turn.id in fit]) / tried_usd
    return Draw(found[:wanted], unfit, covered)


def _rewind_until(turns: Sequence[Candidate], wanted: int, planner: Planner) -> list[Rewound]:
    """Rewind from the start of `turns`, until that many are fit."""
    rewound: list[Rewound] = []
    while (lacking := wanted - sum(map(_is_fit, rewound))) > 0 and len(rewound) < len(turns):
        planner.report(f"Rewinding turns: {wanted - lacking} of {wanted} found")
        names = [turn.id for turn in turns[len(rewound) : len(rewound) + max(lacking // 2, LEAST_ROUND)]]
        rewound += turn_tasks(names, planner, skip_blocked=True)
    return rewound


def _is_fit(found: Rewound) -> bool:
    reference = found.task.reference
    return bool(found.task.fit_for_verdict and reference and reference.files and found.usage)


def _usd(turns: Sequence[Candidate]) -> float:
    return sum(turn.cost_usd or 0 for turn in turns)
