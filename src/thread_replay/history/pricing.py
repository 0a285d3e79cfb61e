"""What a thread cost, and how far that figure can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from thread_replay.costs.prices import PriceBook
from thread_replay.history.threads import Request, Thread
from thread_replay.records.usage import CostBasis, Tokens


@dataclass(frozen=True)
class Cost:
    usd: float | None
    basis: CostBasis
    tokens: dict[str, Tokens]


def cost_of(thread: Thread, prices: PriceBook) -> Cost:
    tokens = by_model(thread.requests)
    rates = {model: prices.get(model) for model in tokens}
    costs = [price.of_request(request.tokens) for request in thread.requests if (price := rates[request.model])]
    exact = all(rates.values()) and not thread.lacks_requests and not any(r.undercounted for r in thread.requests)
    reported = thread.reported
    if reported and covers(reported.tokens, tokens):  # otherwise the thread went on after the total was written
        exact = exact and reported.tokens == tokens
        if not exact and reported.usd:
            return Cost(reported.usd, "reported", reported.tokens)
    if not costs:
        return Cost(None, "shared" if thread.shares_total else "unknown", tokens)
    return Cost(sum(costs), "priced" if exact else "lower_bound", tokens)


def by_model(requests: Iterable[Request]) -> dict[str, Tokens]:
    counts: dict[str, list[Tokens]] = defaultdict(list)
    for request in requests:
        counts[request.model].append(request.tokens)
    return {model: Tokens.total(each) for model, each in counts.items()}


def covers(whole: Mapping[str, Tokens], some: Mapping[str, Tokens]) -> bool:
    return not any(count.beyond(whole.get(model, Tokens())) for model, count in some.items())
