"""Whether a batch's reviewer can be believed: by the planted pairs, by its two orders, and by the person's votes."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from thread_replay.api.verdicts import ReviewAudit
from thread_replay.scoring.evidence import BALLOTS_FILE, PLANTED, Reviewed
from thread_replay.scoring.outcomes import Outcome, reviewer
from thread_replay.storage.batch import Batch
from thread_replay.verdict.statistics import FEWEST_THREADS

MANY_THREADS = 30
"""From about here, the ties of a reviewer that guesses could carry a model within the usual margin."""
FEWEST_VOTES = 3


def pairs_to_plant(threads: int) -> int:
    """Few where the batch is too small for a recommendation anyway."""
    return 12 if threads >= MANY_THREADS else 6 if threads >= FEWEST_THREADS else 4 if threads > 2 else 2


def passes(right: Mapping[str, Sequence[int]]) -> bool | None:
    """`right` has, for each kind of planted pair, how many of each pair's two ballots were right.

    Going by position or by length gets exactly half of them right. The pass mark is two thirds, and some of each kind.
    """
    if not all(right.get(kind) for kind in PLANTED):
        return None
    pairs = [count for counts in right.values() for count in counts]
    return sum(pairs) >= max(4 * len(pairs) // 3, len(pairs) + 1) and all(map(any, right.values()))


def audit_of(batch: Batch, found: Sequence[Outcome]) -> ReviewAudit | None:
    """None without a reviewer. It reads files."""
    if reviewer(batch) is None:
        return None
    planted = [(spec, run) for spec, run in batch.each(role="review") if spec.kind in PLANTED]
    right: dict[str, list[int]] = {}
    for spec, run in planted:
        if run.state == "done" and (reviewed := batch.output(spec.id, BALLOTS_FILE, Reviewed)):
            first, second = reviewed.ballots
            right.setdefault(spec.kind, []).append((first.winner == "A") + (second.winner == "B"))
    counts = [count for each in right.values() for count in each]
    # A review of two results is listed under both.
    reviews = {review.id: review for each in found for review in each.reviews if review.verdict}.values()
    voted = [review for review in reviews if review.vote]
    agreements = [not review.orders_disagreed for review in reviews]
    under_way = any(not run.ended for _, run in planted)
    return ReviewAudit(
        order_agreement=round(fmean(agreements), 3) if agreements else None,
        planted=len(counts),
        planted_right=counts.count(2),
        planted_split=counts.count(1),
        planned=len(planted),
        trusted=None if under_way or 2 * len(counts) < len(planted) else passes(right),
        votes=len(voted),
        votes_agreed=sum(review.vote == review.verdict for review in voted),
    )


def is_believed(audit: ReviewAudit | None, found: Sequence[Outcome]) -> bool:
    """Whether ballots may support a claim.

    The first release planted no pairs. Its reviewers count if they mostly agreed with themselves and named a winner.
    """
    if audit is None or audit.planned:
        return audit is None or bool(audit.trusted)
    decisive = any(review.verdict in ("win", "loss") for each in found for review in each.reviews)
    return audit.order_agreement is None or (audit.order_agreement > 0.5 and decisive)
