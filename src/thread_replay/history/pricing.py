"""What a thread cost, and how far that figure can be trusted."""

from collections import defaultdict
from dataclasses import dataclass

from thread_replay.costs.prices import PriceBook
from thread_replay.history.threads import Thread
from thread_replay.records.usage import CostBasis, Tokens


@dataclass(frozen=True)
class Cost:
    usd: float | None
    basis: CostBasis
    tokens: dict[str, Tokens]


def cost_of(thread: Thread, prices: PriceBook) -> Cost:
    tokens: dict[str, Tokens] = defaultdict(Tokens)
    usd, priced = 0.0, 0
    for request in thread.requests:
        tokens[request.model] += request.tokens
        if price := prices.get(request.model):
            usd += price.of_request(request.tokens)
            priced += 1
    exact = priced == len(thread.requests) and not any(request.undercounted for request in thread.requests)
    reported = thread.reported
    if reported and not any(count.beyond(reported.tokens.get(model, Tokens())) for model, count in tokens.items()):
        exact = exact and reported.tokens == tokens
        if not exact and reported.usd:
            return Cost(reported.usd, "reported", reported.tokens)
    if not priced:
        return Cost(None, "unknown", dict(tokens))
    return Cost(usd, "priced" if exact else "lower_bound", dict(tokens))
