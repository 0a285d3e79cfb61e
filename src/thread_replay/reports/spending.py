"""What batches have spent, alone and with the batches that they build on. Its functions read files."""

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
"""By batch. It no longer changes, and reading it means reading every run."""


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
