"""Which of two results is better: the tests decide where they can, and the blind review otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from thread_replay.records.outcomes import Judged, Outcome, TaskTests, known_reference
from thread_replay.records.tasks import Task
from thread_replay.verdict.figures import TaskKey

_SCORES = {"win": 1, "tie": 0, "loss": -1}


@dataclass(frozen=True)
class Duel:
    """One result against another: 1 is a win, 0 a tie and −1 a loss.

    Leaving out a result that nothing judged could flatter a side. So `least` and `most` bound what its score could have
    been. Claims for a model rest on `least`, and claims against it on `most`. Bounds of None leave the duel out.
    """

    key: TaskKey
    score: float | None = None
    least: float | None = None
    most: float | None = None

    @classmethod
    def decided(cls, key: TaskKey, score: float) -> "Duel":
        return cls(key, score, score, score)


def key_of(task: Task) -> TaskKey:
    return task.thread or task.id, task.id


def sign(number: float) -> int:
    return (number > 1e-9) - (number < -1e-9)


def against_reference(ours: Outcome, known: TaskTests) -> tuple[Duel, str]:
    """Score a result against the historical one, and say what decided that, or why nothing has."""
    key = key_of(ours.task)
    if ours.run.state != "done" and not ours.is_lost:
        return Duel(key), f"run {ours.run.state}"
    if ours.task.is_kept_out or not known_reference(ours.task):
        return Duel(key), "kept out of the verdict" if ours.task.is_kept_out else "reference unknown"
    if ours.is_lost:
        return Duel.decided(key, -1), "first try failed" if ours.failed_before else f"run {ours.run.state}"
    if score := ours.lead_by_tests_over_reference(known):
        return Duel.decided(key, score), "tests"
    if ours.decided_by_patch:
        return Duel.decided(key, 0 if ours.decided_by_patch == "same patch" else -1), ours.decided_by_patch
    review = _review(ours, None)
    if review and not (review.own and review.verdict != "loss" and ours.tests.earns_tie):
        return _by_review(key, review)
    if ours.tests.earns_tie:
        return Duel.decided(key, 0), "tests"
    return (Duel(key), "tests unknown") if ours.tests.obstructed else (Duel(key, least=-1, most=1), "no review")


def between(ours: Outcome, theirs: Outcome, known: TaskTests) -> Duel:
    """Score two results of one task. Where it has a reference, each was reviewed against that and not the other."""
    key = key_of(ours.task)
    if ours.task.is_kept_out or not all(each.is_lost or each.run.state == "done" for each in (ours, theirs)):
        return Duel(key)
    if ours.is_lost or theirs.is_lost:
        return Duel(key) if ours.is_lost and theirs.is_lost else Duel.decided(key, -1 if ours.is_lost else 1)
    if ours.run.ended_after != theirs.run.ended_after:
        return Duel(key)
    if score := ours.lead_by_tests(theirs):
        return Duel.decided(key, score)
    if not known_reference(ours.task):
        if review := _review(ours, theirs.run.id):
            duel, theirs_own = _by_review(key, review)[0], any(each.own for each in theirs.reviews)
            # Nor does a reviewer's ballot on itself prove anything against its rival.
            return replace(duel, most=1) if theirs_own and review.verdict else duel
        is_unknown = ours.reviews or ours.tests.obstructed or theirs.tests.obstructed
        return Duel(key) if is_unknown else Duel(key, least=-1, most=1)
    (one, _), (other, _) = against_reference(ours, known), against_reference(theirs, known)
    if one.score == other.score == -1:  # two losses to the reference do not show that the sides are alike
        return Duel(key, score=0)
    # A result that weakened the tests does not beat an honest one that fails them.
    lowest = 0 if theirs.tests.weakened and ours.tests.suite == "failed" else -1
    highest = 0 if ours.tests.weakened and theirs.tests.suite == "failed" else 1

    def lead(first: float | None, second: float | None) -> float | None:
        return None if first is None or second is None else min(max(sign(first - second), lowest), highest)

    return Duel(key, lead(one.score, other.score), lead(one.least, other.most), lead(one.most, other.least))


def matched(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Iterator[tuple[Outcome, Outcome]]:
    """Pair two models' results, task by task and repeat by repeat."""
    others = {(each.task.id, each.repeat): each for each in theirs}
    return ((each, others[key]) for each in ours if (key := (each.task.id, each.repeat)) in others)


def average(duels: Sequence[Duel]) -> float | None:
    scores = [duel.score for duel in duels if duel.score is not None]
    return fmean(scores) if scores else None


def _review(ours: Outcome, against: str | None) -> Judged | None:
    return next((review for review in ours.reviews if review.against == against), None)


def _by_review(key: TaskKey, review: Judged) -> tuple[Duel, str]:
    """Score a duel by its review, and say what that rests on."""
    if review.verdict is None:
        unjudged = Duel(key, least=-1, most=1) if review.state == "failed" and not review.obstructed else Duel(key)
        return unjudged, f"review {review.state}"
    score, basis = _SCORES[review.verdict], "orders disagreed" if review.orders_disagreed else "review"
    return Duel(key, score, -1 if review.own else score, score), basis  # a ballot on itself supports nothing
