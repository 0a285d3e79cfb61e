"""What a thread cost, and how far that figure can be trusted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from thread_replay.agents.transcripts.threads import (
    SHORT_RESPONSE,
    Counts,
    Reported,
    Request,
    Thread,
    includes_tokens,
    total_of,
)
from thread_replay.records.tokens import STANDARD_TIER, Tokens

if TYPE_CHECKING:  # the processes that help with indexing make bills, and have no use for the price table
    from thread_replay.engine.prices import PriceBook
    from thread_replay.records.usage import CostBasis, Price

_DEARER_TIERS = ("priority", "fast", "ultrafast", "us-only")


@dataclass(frozen=True)
class Bill:
    """What pricing needs to know of a thread."""

    counts: dict[tuple[str, str], list[Counts]]
    """Each request's, by model and tier."""
    complete: bool
    reported: Reported | None
    shares_total: bool


@dataclass(frozen=True)
class Cost:
    usd: float | None
    basis: CostBasis
    tokens: dict[str, Tokens]
    unpriced: list[tuple[str, str]] = field(default_factory=list)
    """The models, each with a tier, that have no price."""


def cost_of(thread: Thread, prices: PriceBook) -> Cost:
    return priced(bill_of(thread), prices)


def bill_of(thread: Thread) -> Bill:
    return Bill(*_counted(thread.requests, thread.lacks_requests), thread.reported, thread.shares_total)


def turn_bills(thread: Thread) -> list[Bill]:
    """Return each turn's bill. The agent's own total can only serve a turn that is the whole thread."""
    if len(thread.turns) == 1:
        return [bill_of(thread.between(0, 1))]
    return [Bill(*_counted(turn.requests, turn.lacks_requests), None, False) for turn in thread.turns]


def _counted(requests: Sequence[Request], lacks_some: bool) -> tuple[dict[tuple[str, str], list[Counts]], bool]:
    """Return the requests' counts by model and tier, and whether those are complete."""
    counts: dict[tuple[str, str], list[Counts]] = defaultdict(list)
    for key, alike in groupby(requests, attrgetter("model", "tier")):
        counts[key] += map(attrgetter("counts"), alike)
    return counts, not (
        lacks_some or any(r.undercounted for r in requests if r.unfinished or r.written > SHORT_RESPONSE)
    )


def priced(bill: Bill, prices: PriceBook) -> Cost:
    """Price a bill. Where the rows are incomplete, the agent's own total serves, or else the sum is a lower bound."""
    tokens: dict[str, Tokens] = {}
    costs, unpriced = [], []
    for (model, tier), counts in bill.counts.items():
        total = total_of(counts)
        tokens[model] = tokens[model] + total if model in tokens else total
        if not (price := prices.get(model, tier)):
            unpriced.append((model, tier))
            price = prices.get(model, STANDARD_TIER) if tier in _DEARER_TIERS else None  # it cost at least that
        if price:
            costs.append(_usd(counts, total, price))
    exact, reported = bill.complete and not unpriced, bill.reported
    if reported and includes_tokens(reported.tokens, tokens):  # or else the thread went on after that total
        exact = exact and reported.tokens == tokens
        if not exact and reported.usd:
            return Cost(reported.usd, "reported", reported.tokens)
    if not costs:
        return Cost(None, "shared" if bill.shares_total else "unknown", tokens, unpriced)
    return Cost(sum(costs), "priced" if exact else "lower_bound", tokens, unpriced)


def _usd(counts: Sequence[Counts], total: Tokens, price: Price) -> float:
    """Price requests by their sum, or one by one if some may be long enough for a long-context rate."""
    if price.above and max(map(sum, counts)) > min(price.above):
        return sum(price.of_request(Tokens(*each)) for each in counts)
    return price.cost(total)
