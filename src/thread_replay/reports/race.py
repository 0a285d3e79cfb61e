"""Each model's way towards "good enough" or "dropped", in a batch that stops once it knows."""

from dataclasses import dataclass
from typing import NamedTuple

from thread_replay.api.verdicts import ModelTotals, State
from thread_replay.replay.design import Options
from thread_replay.storage.batch import Batch

FEWEST_STEPS = 10
"""A plot has room for at least so many tasks, so that the first one does not fill it."""
_BADGES: dict[State, tuple[str, str]] = {
    "open": ("unknown", "not settled"),
    "good_enough": ("ok", "good enough"),
    "saves_nothing": ("warning", "saves nothing"),
    "dropped": ("failed", "dropped"),
    "unjudged": ("warning", "not judged"),
}
_ENDINGS: dict[State, str] = {
    "open": "could not be settled",
    "good_enough": "is good enough, but shows no sure saving",
    "saves_nothing": "saves nothing",
    "dropped": "was dropped",
    "unjudged": "could not be judged",
}


@dataclass(frozen=True)
class Lane:
    totals: ModelTotals
    badge: tuple[str, str]
    """A state that gives the colour, and the words."""
    why: str
    points: list[tuple[float, float]]
    """In a box of 100 by 100, whose top is "good enough" and whose bottom is "dropped". Empty until it starts."""


class Race(NamedTuple):
    lanes: list[Lane]
    control: ModelTotals | None


def race(batch: Batch, models: list[ModelTotals]) -> Race | None:
    """A lane for each of `models`, which are in the order of their trying. None for a batch that makes every run."""
    options = Options.of(batch.plan)
    if not options.stops_early:
        return None
    control = next((each for each in models if each.label in options.usual), None)
    contenders = [each for each in models if each is not control]
    begun = {spec.contender.label for spec, run in batch.each(role="work") if spec.contender and run.started_at}
    steps = max([FEWEST_STEPS, *(len(each.progress.path) for each in contenders if each.progress)])
    lanes = []
    for before, totals in zip([None, *contenders], contenders, strict=False):
        if not (totals.progress or totals.label in begun):
            badge = ("pending", "not run" if batch.ended else "waiting")
            lanes.append(Lane(totals, badge, _why_not(totals, before, ended=batch.ended), []))
            continue
        state, path = (totals.progress.state, totals.progress.path) if totals.progress else ("open", [])
        badge = ("running", "being tried") if state == "open" and not batch.ended else _BADGES[state]
        points = [
            (round(100 * n / steps, 1), round(50 - 50 * max(-1, min(at, 1)), 1)) for n, at in enumerate([0, *path])
        ]
        lanes.append(Lane(totals, badge, _why(totals, before, is_dearer=totals.label in options.dearer), points))
    return Race(lanes, control)


def _why(totals: ModelTotals, before: ModelTotals | None, *, is_dearer: bool) -> str:
    if is_dearer:
        return "It is dearer, so it is tested for being better."
    if before is None:
        return "Tried first, as the cheapest."
    ending = (totals.progress and totals.progress.follows) or (before.progress.state if before.progress else "open")
    return f"Started because {before.label} {_ENDINGS[ending]}."


def _why_not(totals: ModelTotals, before: ModelTotals | None, *, ended: bool) -> str:
    if ended:
        return totals.cut_short or "The batch ended before its turn."
    return "It runs only if the cheaper ones fall short." if before else "It starts once the first checks are made."
