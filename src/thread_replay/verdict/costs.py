"""What a contender costs, as a multiple of what the person uses: a ratio of sums, with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp, inf, log, sqrt
from statistics import fmean
from typing import Literal

from thread_replay.verdict.evidence import Observation
from thread_replay.verdict.figures import t_critical

WORTH_A_SWITCH = 0.9
"""A contender saves something when its cost is surely below this share of today's."""
SLIGHT = 0.7
"""A contender that seems to save nothing is given up once it surely costs more than this share, or on enough pairs."""
FEWEST_PAIRS, ENOUGH_PAIRS, MOST_PAIRS = 3, 20, 62
FIRST_LOOK, NEXT_LOOK = 8, 3
"""The control runs in the first round, and in each later one."""
WIDENING = 1.1
"""Costs have a long tail, and the control stops once a saving shows. Both make a plain t interval too narrow."""

Pair = tuple[str, float, float]
"""A task's thread, the contender's cost, and the cost that it is set against."""


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float
    tasks: int

    @property
    def saves(self) -> bool | None:
        """Whether the saving is worth a switch. None where more tasks could still show either."""
        if self.high < WORTH_A_SWITCH:
            return True
        is_hopeless = self.value >= WORTH_A_SWITCH and (self.low >= SLIGHT or self.tasks >= ENOUGH_PAIRS)
        return False if is_hopeless else None


@dataclass(frozen=True)
class RelativeCost:
    """A contender's cost beside what the person uses, and what that was measured against."""

    basis: Literal["control", "price"] = "price"
    ratio: Ratio | None = None
    saves: bool | None = None
    control_tasks: int = 0
    """To settle it, the control should next be run on this many of the first tasks. Zero if that cannot help."""


def cost_of(results: Sequence[Observation]) -> RelativeCost:
    """Set a contender's cost against a fresh run of what the person uses or, without one, against history and price."""
    usable = [
        (index, each)
        for index, each in enumerate(results)
        if each.usd is not None and (each.awaits_control or each.control_usd is not None)
    ]
    ended = next((count for count, (_, each) in enumerate(usable) if each.awaits_control), len(usable))
    if len(usable) < FEWEST_PAIRS:
        return _by_history_and_price(results)
    if ended == len(usable):
        ratio = _against_control(results, [index for index, _ in usable])
        return RelativeCost("control", ratio, ratio.saves if ratio else None)
    # Control runs come in rounds, and only whole rounds are looked at.
    looked = ended - (ended - FIRST_LOOK) % NEXT_LOOK if ended >= FIRST_LOOK else 0
    ratio = _against_control(results, [index for index, _ in usable[:looked]])
    if ratio and (ratio.saves is not None or looked >= MOST_PAIRS):
        return RelativeCost("control", ratio, bool(ratio.saves))
    last, _ = usable[: looked + NEXT_LOOK if looked else FIRST_LOOK][-1]
    return RelativeCost("control", ratio, control_tasks=last + 1)


def looks_wasteful(results: Sequence[Observation]) -> bool:
    """Whether a contender has so far cost more than history did, so that its cost is worth settling first."""
    return len(results) >= 2 * FIRST_LOOK and (_over_history(results) or 0) >= 1


def ratio_of(pairs: Sequence[Pair]) -> Ratio | None:
    """The ratio of the two sums, with a t interval on its logarithm. A thread's tasks count as one sample.

    The error is the larger of two estimates. The jackknife sees dear threads that differ from the rest. The spread of
    all the threads' own ratios, weighted as the sums weigh them, holds where a few dear ones agree by chance.
    """
    threads: dict[str, tuple[float, float]] = {}
    for thread, usd, other_usd in pairs:
        ours, theirs = threads.get(thread, (0, 0))
        threads[thread] = ours + usd, theirs + other_usd
    new, old = sum(usd for _, usd, _ in pairs), sum(usd for _, _, usd in pairs)
    if not old:
        return None
    paid = [(ours, theirs) for ours, theirs in threads.values() if ours and theirs]
    if not new and len(threads) >= FEWEST_PAIRS:
        return Ratio(0, 0, 0, len(pairs))
    if len(paid) < FEWEST_PAIRS:
        return Ratio(new / old, 0, inf, len(pairs))
    count = len(threads)
    jackknife = _squares([log((new - ours) / (old - theirs)) for ours, theirs in threads.values()]) * (1 - 1 / count)
    weights = sum((ours / new + theirs / old) ** 2 / 4 for ours, theirs in threads.values())
    pooled = _squares([log(ours / theirs) for ours, theirs in paid]) / (len(paid) - 1) * weights
    reach = exp(WIDENING * t_critical(count - 1) * sqrt(max(jackknife, pooled)))
    return Ratio(new / old, new / old / reach, new / old * reach, len(pairs))


def _against_control(results: Sequence[Observation], paired: Sequence[int]) -> Ratio | None:
    """The cost ratio on the tasks that the control ran, corrected for what the contender spent on the others."""
    both = [results[index] for index in paired]
    ratio = ratio_of([(each.thread, each.usd or 0, each.control_usd or 0) for each in both])
    if not (ratio and ratio.value) or len(both) == len(results):
        return ratio
    # A failure says nothing of its task's size, so the control is taken to cost its average there.
    chosen = set(paired)
    failures = [each.usd for index, each in enumerate(results) if each.failed and each.usd and index not in chosen]
    spent = sum(each.usd or 0 for each in results)
    average = fmean(each.control_usd or 0 for each in both)
    scale = spent / (spent - sum(failures) + len(failures) * average * ratio.value)
    # History is a second yardstick for how typical the paired tasks are. The interval takes in what it suggests.
    everywhere, here = _over_history(results), _over_history(both)
    carried = ratio.value * (everywhere / here if everywhere and here else scale)
    return Ratio(ratio.value * scale, min(ratio.low * scale, carried), max(ratio.high * scale, carried), ratio.tasks)


def _by_history_and_price(results: Sequence[Observation]) -> RelativeCost:
    """The smaller of two savings. History alone would credit a model with what any replay saves, such as subagents."""
    # A failure's cost counts even where its task's historical cost is unknown. That is then taken to be the average.
    average = fmean([r.historical_usd for r in results if r.historical_usd] or [0])
    then = [(r, r.historical_usd or average * r.failed) for r in results]
    history = ratio_of([(r.thread, r.usd, usd) for r, usd in then if r.usd is not None and usd])
    price = ratio_of([(r.thread, r.usd, r.repriced_usd) for r in results if r.usd is not None and r.repriced_usd])
    if history and history.saves is False:
        return RelativeCost("price", history, saves=False)
    if not (history and price):
        return RelativeCost()
    dearer = max(history, price, key=lambda ratio: ratio.value)
    ratio = replace(dearer, low=max(history.low, price.low), high=max(history.high, price.high))
    # A model that is no cheaper by price may still need fewer tokens, which only a control can show.
    return RelativeCost("price", ratio, ratio.saves or None)


def _over_history(results: Sequence[Observation]) -> float | None:
    known = [(each.usd, each.historical_usd) for each in results if each.usd is not None and each.historical_usd]
    return sum(usd for usd, _ in known) / sum(usd for _, usd in known) if known else None


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values)
