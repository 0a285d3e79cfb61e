"""A batch's spend, shared out over its results so that a table of them adds up."""

from collections import defaultdict
from dataclasses import dataclass

from thread_replay.storage.batch import Batch


@dataclass
class CostShare:
    review_usd: float = 0
    """Its part of what the reviews reported."""
    charged_usd: float = 0
    """Its part of all that this batch spent. Runs that were taken over from an earlier batch add nothing."""


def cost_shares(batch: Batch) -> dict[str, CostShare]:
    """By result. A review is split evenly between the results that it judged, or else over those of its task."""
    shares, of_task = dict[str, CostShare](), defaultdict(list)
    for spec, _ in batch.each(role="work"):
        shares[spec.id] = CostShare()
        of_task[spec.task].append(spec.id)
    for spec, run in batch.each():
        owners = [spec.id] if spec.id in shares else [each for each in spec.after if each in shares]
        owners = owners or of_task[spec.task]
        for owner in owners:
            shares[owner].review_usd += run.spend.reported_usd / len(owners) if spec.role == "review" else 0
            shares[owner].charged_usd += 0 if spec.id in batch.inherited else run.charged_usd / len(owners)
    return shares
