"""A test of quality that may be looked at after every task, and that a noisy reviewer cannot fool.

Start with a wealth of 1, and on each task stake a part of it on the gain `score + margin × known`, where `known` is
the reviewer's score on a pair whose answer is known. A reviewer that errs shrinks both terms by the same factor k, so
the mean gain is k × (quality + margin). A model outside the margin therefore cannot expect to gain, and by Ville's
inequality its wealth ever reaches 1/risk with a chance of at most `risk`.

Turns of one thread share their luck. So a positive log wealth is divided by the design effect: how much more the
gains vary by thread than they would if they were independent. With one task a thread that is 1, and the bound is exact.
With more it is approximate, and no number of turns from a handful of threads proves anything.

I. Waudby-Smith and A. Ramdas, "Estimating means of bounded random variables by betting", arXiv:2010.09686.
"""

from collections.abc import Iterable
from math import log

RISK = 0.05
SLACK = 0.3
"""The part of the design effect that is let pass. Chance alone brings some, and the bound has that much to spare."""
LEAST_STAKE, MOST_STAKE = 0.1, 0.7
MOST_LOST = 0.9
"""The share of the wealth that one task can take at worst."""
CAUTION = 0.93
"""The share of the Kelly stake that is bet. Betting too much drops good models, while too little costs few tasks."""
IMAGINED_TASKS, IMAGINED_KNOWN, IMAGINED_SQUARE = 10, 0.7, 0.26
"""The first stakes suit an equal model and a reviewer that is right four times in five."""

Score = tuple[str, float, float]
"""A task's thread, its score, and the reviewer's score on its known-answer pair."""


def log_wealth(scores: Iterable[Score], margin: float, *, allowed: float) -> list[float]:
    """The logarithm of the wealth after each task, betting that quality is above −`allowed`.

    Each stake comes from earlier tasks only. It follows the Kelly stake for a quality that is `margin` above that line.
    """
    known_sum = IMAGINED_TASKS * IMAGINED_KNOWN
    squares = IMAGINED_TASKS * (IMAGINED_SQUARE + (margin * IMAGINED_KNOWN) ** 2)
    most_stake = min(MOST_STAKE, MOST_LOST / (1 + allowed))
    won_by_thread: dict[str, float] = {}
    total = task_spread = thread_spread = 0.0
    path = []
    for thread, score, known in scores:
        gain = score + allowed * known
        won = min(max(CAUTION * margin * known_sum / squares, LEAST_STAKE), most_stake) * gain
        known_sum += known
        squares += gain * gain
        total += log(1 + won)
        before = won_by_thread.get(thread, 0.0)
        won_by_thread[thread] = before + won
        task_spread += won * won
        thread_spread += won * (won + 2 * before)
        effect = thread_spread / task_spread - SLACK if task_spread else 1
        path.append(total / effect if total > 0 and effect > 1 else total)
    return path


def bar_for(models: int) -> float:
    """The log wealth that proves a claim. Any of the models may get lucky, so they share the risk."""
    return log(max(models, 1) / RISK)


def is_proven(path: Iterable[float], bar: float) -> bool:
    """Whether the wealth reached the bar, and later tasks have not taken back half of that evidence."""
    proven = False
    for wealth in path:
        proven = wealth >= (bar / 2 if proven else bar)
    return proven
