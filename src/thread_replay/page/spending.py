"""What batches have spent, alone and with the batches that they retry or extend."""

from dataclasses import dataclass

from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.runs import BatchRecord


@dataclass(frozen=True)
class Spent:
    own_usd: float
    inherited_usd: float
    """What the runs cost that the batch took over from an earlier one."""


@dataclass(frozen=True)
class Total:
    usd: float
    at_least: bool
    """An earlier batch is gone, and with it the cost of its runs that were not taken over."""


_of_ended: dict[str, Spent] = {}
"""By batch. It no longer changes, and reading it means reading every run."""


async def spent_by(service: Service, record: BatchRecord) -> Spent | None:
    """None for a batch whose files cannot be read."""
    if record.id in _of_ended:
        return _of_ended[record.id]
    try:
        batch = await service.batch(record.id)
    except (Refusal, OSError):
        return None
    spent = Spent(batch.spent_usd, sum(batch.runs[run].charged_usd for run in batch.inherited))
    if batch.ended:
        _of_ended[record.id] = spent
    return spent


async def in_all(service: Service, record: BatchRecord) -> Total | None:
    spent, earlier = await spent_by(service, record), record.retry_of or record.extends
    if spent is None or earlier is None:
        return Total(spent.own_usd, at_least=False) if spent else None
    kept = service.store.index.batches.get(earlier)
    before = (kept and await in_all(service, kept)) or Total(spent.inherited_usd, at_least=True)
    return Total(spent.own_usd + before.usd, before.at_least)
