"""What the person's threads have cost, by model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from thread_replay.history.indexing import Entry


@dataclass
class PastSpend:
    usd: float = 0
    threads: int = 0
    at_least: bool = False
    """The cost of some of the threads is unknown, or a lower bound."""


def spend_by_model(entries: Iterable[Entry]) -> dict[str, PastSpend]:
    """The dearest first. A thread counts for the model that did most of it."""
    found = defaultdict[str, PastSpend](PastSpend)
    for entry in entries:
        if entry.models:
            spend = found[entry.models[0]]
            spend.usd += entry.cost_usd or 0
            spend.threads += 1
            spend.at_least |= entry.cost_usd is None or entry.cost_basis == "lower_bound"
    return dict(sorted(found.items(), key=lambda item: -item[1].usd))
