"""What the rule reads: each contender's results in task order, as plain numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Observation(NamedTuple):
    """One contender on one task. Scores run from −1, a loss, to 1, a win. An unknown cost is None."""

    thread: str
    least: float | None
    """Its score or, where nothing judged it, the least that this could be. None leaves the task out."""
    most: float | None
    known: float | None = 1
    """The reviewer's score on the task's known-answer pair. It is 1 where no reviewer takes part."""
    usd: float | None = None
    control_usd: float | None = None
    awaits_control: bool = False
    """A fresh run of what the person uses is planned on this task, and has not ended."""
    historical_usd: float | None = None
    repriced_usd: float | None = None
    """What its own tokens would have cost at the historical model's prices."""
    failed: bool = False
    """By a fault of its own."""
    cut_off: float = 0
    """The share of its repeats that were stopped from outside, or that the batch had no money for."""


@dataclass(frozen=True)
class Candidate:
    """A contender that is not what the person uses today."""

    label: str
    results: Sequence[Observation]
    """Up to the first task that has not ended. Quick results are no fair sample, so later ones wait their turn."""
    tasks_left: int = 0
    dearer: bool = False
    """It is priced above what the person uses, so the question is whether it is better."""


@dataclass(frozen=True)
class Evidence:
    margin: float
    candidates: Sequence[Candidate]
    """Cheapest first."""
    known: Sequence[float] = ()
    """The reviewer's scores on all the known-answer pairs that it has judged."""
    needs_saving: bool = True
    """False where there is no cost to beat, as on commits with no control."""
