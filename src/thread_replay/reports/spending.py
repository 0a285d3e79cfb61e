"""What a batch has spent: alone, with the batches that it builds on, and by result. Its functions read files."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from thread_replay.errors import Refusal
from thread_replay.records.runs import BatchRecord
from thread_replay.records.usage import dollars
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store


class Spent(NamedTuple):
    own_usd: float
    inherited_usd: float
    """What the runs cost that the batch took over from an earlier one."""

    @classmethod
    def of(cls, batch: Batch) -> "Spent":
        return cls(batch.spent_usd, sum(batch.runs[run].charged_usd for run in batch.inherited))


_of_ended: dict[str, Spent] = {}
"""What each ended batch spent. It is kept since it no longer changes, and reading it means reading every run."""


def spent_by(record: BatchRecord, store: Store) -> Spent | None:
    """What a batch that has ended spent. None if its files cannot be read."""
    if record.id not in _of_ended:
        try:
            _of_ended[record.id] = Spent.of(Batch.read(record, store.folder))
        except (Refusal, OSError):
            return None
    return _of_ended[record.id]


def in_all(batch: Batch) -> str:
    """A batch's spend with that of those it builds on. Where one of them is gone, it is a lower bound."""
    store, record, spent = Store(batch.state_folder), batch.record, Spent.of(batch)
    usd = spent.own_usd
    while record.builds_on:
        earlier = store.index.batches.get(record.builds_on.batch)
        if not (earlier and (before := spent_by(earlier, store))):
            return f"at least {dollars(usd + spent.inherited_usd)}"
        record, spent, usd = earlier, before, usd + before.own_usd
    return dollars(usd)


@dataclass
class CostShare:
    review_usd: float = 0
    """Its part of what the reviews reported."""
    charged_usd: float = 0
    """Its part of all that this batch spent. Runs that were taken over from an earlier batch add nothing."""


def cost_shares(batch: Batch) -> dict[str, CostShare]:
    """Share a batch's spend out over its results, so that a table of them adds up.

    A review is split evenly between the results that it judged, or else over those of its task.
    """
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
