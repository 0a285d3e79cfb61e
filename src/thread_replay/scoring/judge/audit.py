"""How a batch's reviewer did: on the known-answer pairs, between its two orders, and against the person's votes."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from thread_replay.api.verdicts import ReviewAudit
from thread_replay.records.outcomes import Outcome
from thread_replay.scoring.outcomes import reviewer
from thread_replay.scoring.outputs import BALLOTS_FILE, KNOWN_ANSWER, Reviewed
from thread_replay.storage.batch import Batch
from thread_replay.verdict.rule import reviewer_is_trusted

FEWEST_VOTES = 3

Winners = tuple[str, str]
"""What the two ballots on a known-answer pair chose. The better side is A on the first, and B on the second."""


def known_answers(batch: Batch) -> dict[str, Winners]:
    """Read the ballots on each task's known-answer pair."""
    return {
        spec.task: (reviewed.ballots[0].winner, reviewed.ballots[1].winner)
        for spec, run in batch.each(role="review")
        if spec.kind == KNOWN_ANSWER and run.state == "done"
        if (reviewed := batch.output(spec.id, BALLOTS_FILE, Reviewed))
    }


def known_score(winners: Winners) -> int:
    """Score a known-answer pair just as a real one is scored: only ballots that agree count."""
    return {("A", "B"): 1, ("B", "A"): -1}.get(winners, 0)


def audit_of(batch: Batch, found: Sequence[Outcome], known: Mapping[str, Winners] | None = None) -> ReviewAudit | None:
    """Sum up how the reviewer did, if there is one. It reads files, unless it is given the `known_answers`."""
    if reviewer(batch) is None:
        return None
    judged = list((known_answers(batch) if known is None else known).values())
    pairs = [run for spec, run in batch.each(role="review") if spec.kind == KNOWN_ANSWER]
    is_complete = all(run.ended and not run.unneeded for run in pairs)
    right = [(first == "A") + (second == "B") for first, second in judged]
    # A review of two results is listed under both.
    reviews = {review.id: review for each in found for review in each.reviews if review.verdict}.values()
    voted = [review for review in reviews if review.vote]
    agreements = [not review.orders_disagreed for review in reviews]
    return ReviewAudit(
        order_agreement=round(fmean(agreements), 3) if agreements else None,
        planted=len(judged),
        planted_right=right.count(2),
        planted_split=right.count(1),
        planned=len(pairs),
        trusted=reviewer_is_trusted([known_score(winners) for winners in judged], is_complete=is_complete),
        votes=len(voted),
        votes_agreed=sum(review.vote == review.verdict for review in voted),
    )
