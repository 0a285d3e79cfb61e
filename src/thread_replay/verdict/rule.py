"""The rule: from the evidence so far to a decision, and to what is worth running next."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import log, sqrt
from typing import Literal

from thread_replay.api.verdicts import State
from thread_replay.verdict.betting import Score, bar_for, is_proven, log_wealth
from thread_replay.verdict.costs import WORTH_A_SWITCH, RelativeCost, cost_of, looks_wasteful
from thread_replay.verdict.evidence import Candidate, Evidence, Observation

FLOOR = log(0.09)
"""The log wealth at which a model is dropped. Dropping can only take passes away, so it adds no risk."""
BETTER_FLOOR = log(0.2)
"""The same for the bet that a dearer model is better, where each run costs more."""
FEWEST_TO_RULE_OUT = 6
FEWEST_AT_ONCE, MOST_AT_ONCE, STRIDE = 2, 8, 0.25
"""Fewer tasks start together as the log wealth nears an end: one more for each stride that it is away."""
FIRST_PAIRS = 8
"""The known-answer pairs that a reviewer judges before any work is paid for."""
LEAST_KNOWN = 0.2
"""A reviewer whose mean score on known answers is lower tells too little to decide anything."""

Quality = Literal["open", "good_enough", "dropped", "unjudged"]
"""`unjudged`: it was dropped only since results that nothing judged count against it."""


@dataclass(frozen=True)
class Standing:
    """Where one candidate stands."""

    quality: Quality
    path: list[float]
    """The log wealth after each task that counts."""
    bar: float
    """The log wealth at which it is good enough."""
    cost: RelativeCost = field(default_factory=RelativeCost)
    better: bool | None = False
    """Whether it is shown to do better work. None while that is worth more runs."""
    blocked: bool = False
    """It would qualify, unless the runs that were cut off went badly."""

    @property
    def is_ruled_out(self) -> bool:
        return self.quality == "dropped" or self.cost.saves is False

    @property
    def state(self) -> State:
        return "saves_nothing" if self.cost.saves is False and self.quality != "dropped" else self.quality

    @property
    def positions(self) -> list[float]:
        """Its path on a scale where −1 is dropped and 1 is good enough."""
        return [wealth / (self.bar if wealth > 0 else -FLOOR) for wealth in self.path]


@dataclass(frozen=True)
class NextRuns:
    """What to run next: a candidate on its next `tasks`, or the control on the first `control_tasks` of all."""

    label: str
    tasks: int = 0
    control_tasks: int = 0


@dataclass(frozen=True)
class Decision:
    action: Literal["switch", "keep", "undecided"]
    chosen: str | None
    better: str | None
    """A candidate that saves nothing, but is shown to do better work."""
    standings: dict[str, Standing]
    step: NextRuns | None
    """None where no run that is planned could change the answer."""


def decide(evidence: Evidence) -> Decision:
    """Switch to the cheapest candidate that is shown both to be good enough and to save. It holds at every look."""
    standings = {each.label: _standing(each, evidence) for each in evidence.candidates}
    qualified = [each for each in evidence.candidates if _qualifies(standings[each.label], evidence)]
    chosen = min(qualified, key=lambda each: _expense(each, standings[each.label])).label if qualified else None
    better = next((label for label, each in standings.items() if each.better and each.cost.saves is not True), None)

    worth_running = [each for each in evidence.candidates if each.dearer or not chosen]
    step = None if _reviewer_fails(evidence.known) else _step(worth_running, standings)

    if chosen:
        return Decision("switch", chosen, better, standings, step)
    ruled_out = evidence.needs_saving and all(each.is_ruled_out for each in standings.values())
    return Decision("keep" if ruled_out else "undecided", None, better, standings, step)


def reviewer_is_trusted(known: Sequence[float], *, is_complete: bool) -> bool | None:
    """Whether a reviewer tells better work from worse. None where it has judged too few known-answer pairs to say."""
    if _reviewer_fails(known):
        return False
    if len(known) < (2 if is_complete else FIRST_PAIRS):
        return None
    return sum(known) >= LEAST_KNOWN * len(known) or (False if is_complete else None)


def loss_bound(results: Sequence[Observation], evidence: Evidence) -> float:
    """The loss in quality that is not ruled out: the narrowest margin, to a hundredth, that the results would pass."""
    scores, bar = least_scores(results, evidence.known), bar_for(len(evidence.candidates))

    def passes(allowed: float) -> bool:
        return is_proven(log_wealth(scores, max(allowed, evidence.margin), allowed=allowed), bar)

    within = passes(evidence.margin)
    margins = [step / 100 for step in range(100) if (step / 100 < evidence.margin) == within]
    first = bisect_left(margins, True, key=passes)
    return margins[first] if first < len(margins) else evidence.margin if within else 1


def _reviewer_fails(known: Sequence[float]) -> bool:
    """Whether the reviewer is plainly too weak. The fewer the pairs, the worse it must have done."""
    return sum(known) < min(LEAST_KNOWN * len(known), 0.4 * len(known) - 3)


def least_scores(results: Sequence[Observation], known: Sequence[float]) -> list[Score]:
    """The scores that a claim may rest on. A task with no known-answer pair gets a low estimate from the others'."""
    assumed = max(sum(known) - sqrt(len(known)), 0) / (len(known) + 2)
    return [(r.thread, r.least, assumed if r.known is None else r.known) for r in results if r.least is not None]


def most_scores(results: Sequence[Observation]) -> list[Score]:
    """The scores with all that is unknown in the model's favour. Only these may speak against it."""
    return [(r.thread, r.most, 1 if r.known is None else r.known) for r in results if r.most is not None]


def _standing(candidate: Candidate, evidence: Evidence) -> Standing:
    """Assess a candidate without the runs that were cut off. To qualify, it must also pass with them as losses."""
    if not any(each.cut_off for each in candidate.results):
        return _assess(candidate, evidence)
    left_out = [each._replace(usd=None) if each.cut_off == 1 else each for each in candidate.results]
    lost = [_as_lost(each) if each.cut_off else each for each in candidate.results]
    standing, worst = (_assess(replace(candidate, results=results), evidence) for results in (left_out, lost))
    cost = replace(standing.cost, control_tasks=max(standing.cost.control_tasks, worst.cost.control_tasks))
    blocked = _qualifies(standing, evidence) and not _qualifies(worst, evidence)
    return replace(standing, cost=cost, blocked=blocked, better=standing.better and worst.better)


def _as_lost(result: Observation) -> Observation:
    """A task's result, had the repeats that were cut off all been lost."""
    least, most = ((score or 0) * (1 - result.cut_off) - result.cut_off for score in (result.least, result.most))
    return result._replace(least=least, most=most, failed=True)


def _assess(candidate: Candidate, evidence: Evidence) -> Standing:
    """Test a candidate's quality, whether it is better, and its cost."""
    results, margin, bar = candidate.results, evidence.margin, bar_for(len(evidence.candidates))
    scores = least_scores(results, evidence.known)
    path = log_wealth(scores, margin, allowed=margin)
    quality: Quality = "open"
    if is_proven(path, bar):
        quality = "good_enough"
    elif _is_behind(scores, path, candidate, margin):
        hopeful = most_scores(results)
        is_sure = hopeful == scores or _is_behind(
            hopeful, log_wealth(hopeful, margin, allowed=margin), candidate, margin
        )
        quality = "dropped" if is_sure else "unjudged"

    better: bool | None = False
    if candidate.dearer or not candidate.tasks_left:
        lead = log_wealth(scores, margin, allowed=0)
        is_open = candidate.dearer and quality in ("open", "good_enough") and not _has_fallen(lead, BETTER_FLOOR)
        better = is_proven(lead, bar) or (None if is_open else False)

    # Control runs are dear, so they wait until the model looks either good or wasteful.
    is_due = better if candidate.dearer else quality == "good_enough" or (quality == "open" and looks_wasteful(results))
    cost = cost_of(results) if evidence.needs_saving and (is_due or not candidate.tasks_left) else RelativeCost()
    cost = replace(
        cost, saves=False if candidate.dearer else cost.saves, control_tasks=cost.control_tasks if is_due else 0
    )
    return Standing(quality, path, bar, cost, better)


def _is_behind(scores: Sequence[Score], path: Sequence[float], candidate: Candidate, margin: float) -> bool:
    """Whether its wealth fell to the floor, or its tasks ran out with its losses beyond the margin."""
    is_over = not candidate.tasks_left and len(scores) >= FEWEST_TO_RULE_OUT
    return _has_fallen(path, FLOOR) or (is_over and sum(score for _, score, _ in scores) < -margin * len(scores))


def _has_fallen(path: Sequence[float], floor: float) -> bool:
    return is_proven((-wealth for wealth in path), -floor)


def _qualifies(standing: Standing, evidence: Evidence) -> bool:
    saves = standing.cost.saves or not evidence.needs_saving
    return standing.quality == "good_enough" and saves and not standing.blocked


def _expense(candidate: Candidate, standing: Standing) -> float:
    """What a candidate is ranked by: its cost over today's or, with no cost to beat, its mean cost."""
    if standing.cost.ratio:
        return standing.cost.ratio.value
    costs = [each.usd for each in candidate.results if each.usd is not None]
    return sum(costs) / len(costs) if costs else float("inf")


def _step(candidates: Sequence[Candidate], standings: dict[str, Standing]) -> NextRuns | None:
    """The next runs of the first candidate that is still in the running."""
    for candidate in candidates:
        standing = standings[candidate.label]
        cost, wealth = standing.cost, standing.path[-1] if standing.path else 0
        if cost.control_tasks:
            return NextRuns(candidate.label, control_tasks=cost.control_tasks)
        if sum(each.least is None for each in candidate.results[-MOST_AT_ONCE:]) == MOST_AT_ONCE:
            continue  # none of its latest runs could be scored, and more would fare no better
        may_save = cost.saves is None and cost.ratio and cost.ratio.value < WORTH_A_SWITCH
        is_open = standing.quality == "open" or standing.blocked or (standing.quality == "good_enough" and may_save)
        is_open = is_open and cost.saves is not False
        if candidate.tasks_left and (is_open or standing.better is None):
            nearest = min(abs(standing.bar - wealth), abs(wealth - FLOOR))
            return NextRuns(candidate.label, tasks=min(FEWEST_AT_ONCE + int(nearest / STRIDE), MOST_AT_ONCE))
        if is_open and wealth > 0:
            # It is promising, but its tasks ran out. They would run out for the next one too.
            return _step([each for each in candidates if each.dearer], standings)
    return None
