"""Which of two results is better: the tests decide where they can, and the blind review otherwise."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from thread_replay.records.outcomes import Judged, Outcome, TaskTests, Tested
from thread_replay.records.tasks import Task
from thread_replay.scoring.versions import known_reference
from thread_replay.verdict.statistics.figures import TaskKey
from thread_replay.verdict.statistics.quality import Duel, sign

_SCORES = {"win": 1, "tie": 0, "loss": -1}


def key_of(task: Task) -> TaskKey:
    return task.thread or task.id, task.id


def against_reference(ours: Outcome, known: TaskTests) -> tuple[Duel, str]:
    """With what decided it, or why nothing has."""
    key = key_of(ours.task)
    if ours.run.state != "done":
        return Duel(key, least=-1 if ours.run.counts_as_lost else None), f"run {ours.run.state}"
    if ours.task.is_kept_out or not known_reference(ours.task):
        return Duel(key), "kept out of the verdict" if ours.task.is_kept_out else "reference unknown"
    if ours.settled:
        return Duel.decided(key, 0 if ours.settled == "same patch" else -1), ours.settled
    files = ours.task.reference.files if ours.task.reference else []
    score = _by_tests(ours.tests, ours.run.files, ours.own_reference or known.reference, files)
    # A reference may fail on purpose. Any idle edit beats it then, unless the baseline failed too.
    if score < 0 or (score > 0 and known.baseline.suite == "failed"):
        return Duel.decided(key, score), "tests"
    if review := _review(ours, None):
        return _by_review(key, review)
    # Doing nothing also passes the old tests, so without a review only the reference's new ones can earn a tie.
    if ours.tests.suite == ours.tests.reference_tests == "passed" and not ours.tests.weakened:
        return Duel.decided(key, 0), "tests"
    return (Duel(key), "tests unknown") if ours.tests.obstructed else (Duel(key, least=-1, most=1), "no review")


def between(ours: Outcome, theirs: Outcome, known: TaskTests) -> Duel:
    """Two results of one task. Where it has a reference, each was reviewed against that and not against the other."""
    key, states = key_of(ours.task), (ours.run.state, theirs.run.state)
    if states != ("done", "done"):
        lost, won = ours.run.counts_as_lost and "done" in states, theirs.run.counts_as_lost and "done" in states
        return Duel(key, least=-1 if lost else None, most=1 if won else None)
    if ours.task.is_kept_out or ours.run.ended_after != theirs.run.ended_after:
        return Duel(key)
    if score := _by_tests(ours.tests, ours.run.files, theirs.tests, theirs.run.files):
        return Duel.decided(key, score)
    if not known_reference(ours.task):
        if review := _review(ours, theirs.run.id):
            return _by_review(key, review)[0]
        return (
            Duel(key)
            if ours.reviews or ours.tests.obstructed or theirs.tests.obstructed
            else Duel(key, least=-1, most=1)
        )
    (one, _), (other, _) = against_reference(ours, known), against_reference(theirs, known)
    return Duel(key, _lead(one.score, other.score), _lead(one.least, other.most), _lead(one.most, other.least))


def matched(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Iterator[tuple[Outcome, Outcome]]:
    """Two models' results, task by task and repeat by repeat."""
    others = {(each.task.id, each.repeat): each for each in theirs}
    return ((each, others[key]) for each in ours if (key := (each.task.id, each.repeat)) in others)


def average(duels: Sequence[Duel]) -> float | None:
    scores = [duel.score for duel in duels if duel.score is not None]
    return fmean(scores) if scores else None


def _by_tests(ours: Tested, our_files: list[str], theirs: Tested, their_files: list[str]) -> int:
    def beats(one: Tested, files: list[str], other: Tested) -> bool:
        return one.suite == "passed" and other.suite == "failed" and bool(files) and not one.weakened

    return beats(ours, our_files, theirs) - beats(theirs, their_files, ours)


def _review(ours: Outcome, against: str | None) -> Judged | None:
    return next((review for review in ours.reviews if review.against == against), None)


def _by_review(key: TaskKey, review: Judged) -> tuple[Duel, str]:
    if review.verdict is None:
        unjudged = Duel(key, least=-1, most=1) if review.state == "failed" and not review.obstructed else Duel(key)
        return unjudged, f"review {review.state}"
    return Duel.decided(key, _SCORES[review.verdict]), "orders disagreed" if review.orders_disagreed else "review"


def _lead(ours: float | None, theirs: float | None) -> float | None:
    return None if ours is None or theirs is None else sign(ours - theirs)
