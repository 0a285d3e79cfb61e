"""The rules of the cost cap, as pure functions.

Usage is reported only after a request, so the money is shared out before it is spent. Each active run has a limit, at
which its agent pauses by itself. Runs go side by side only while the money left covers their limits and, for each, two
large requests more: the one that crosses its limit, and one that is sent before a stop can reach the agent. One run may
always go alone, with all that is left as its limit, which is how the bill can pass the cap by one request.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price, Spend

LARGE_REQUEST = Tokens(input=250_000, output=5_000)
REQUESTS_HELD_BACK = 2
LEAST_LIMIT = 2  # times what a run is still expected to cost, so that few runs ever reach theirs
LEAST_UNREPORTED = 0.08  # of the estimate
RUNAWAY = 5  # times the estimate
_ROUNDING = 1e-9


class Claim(NamedTuple):
    """What one run asks of the money left."""

    expected_usd: float
    holdback_usd: float
    limit_usd: float = 0
    """What is left of the limit that it holds."""

    @property
    def least_usd(self) -> float:
        """The money that it needs in order to run at the same time as others."""
        return LEAST_LIMIT * self.expected_usd + self.holdback_usd


class Conversation(NamedTuple):
    """A run's spend so far, with what is needed to charge for a request that reported nothing."""

    spend: Spend
    estimate_usd: float
    dearest_usd: float
    """The cost of the whole batch's dearest request."""


def claim(estimate_usd: float, charged_usd: float, price: Price, dearest_usd: float) -> Claim:
    """What a run asks for. One that has outgrown its estimate is expected to cost half as much again."""
    large = max(price.of_request(LARGE_REQUEST), dearest_usd)
    return Claim(max(estimate_usd - charged_usd, charged_usd / 2), REQUESTS_HELD_BACK * large)


def worst_request_usd(price: Price) -> float:
    """The cost of a large request, with all its input written to the cache where that costs extra."""
    size, output = LARGE_REQUEST.input, LARGE_REQUEST.output
    written = Tokens(cache_write_5m=size, output=output), Tokens(cache_write_1h=size, output=output)
    return max(map(price.of_request, (LARGE_REQUEST, *written)))


def fits(estimate_usd: float, left_usd: float) -> bool:
    return left_usd > 0 and estimate_usd <= left_usd + _ROUNDING


def ran_away(spend: Spend, estimate_usd: float) -> bool:
    """True if a run has gone on to spend far more than its estimate. One dear request is not running away."""
    return spend.requests > 1 and spend.reported_usd > RUNAWAY * estimate_usd > 0


def side_by_side(claims: Sequence[Claim], free_usd: float) -> int:
    """How many of these claims, from the first on, the money covers at once."""
    return sum(total <= free_usd + _ROUNDING for total in accumulate(each.least_usd for each in claims))


def limit_for(run: Claim, following: Sequence[Claim], active: Sequence[Claim], left_usd: float) -> float | None:
    """The limit to give `run`, or None if it must wait. What is spare is shared with the runs that can follow it."""
    free = left_usd - sum(each.limit_usd + each.holdback_usd for each in active)
    claims = [run, *following]
    together = side_by_side(claims, free)
    if together < 2 and not active:
        return left_usd if left_usd > _ROUNDING else None
    if not together:
        return None
    spare = free - sum(each.least_usd for each in claims[:together])
    return LEAST_LIMIT * run.expected_usd + spare / together or None


def trimmed(active: Sequence[Claim], left_usd: float) -> list[float]:
    """The active runs' limits, cut in proportion if a dear request has left too little to cover them."""
    held_back = sum(each.holdback_usd for each in active) if len(active) > 1 else 0
    promised, available = sum(each.limit_usd for each in active), max(left_usd - held_back, 0)
    return [each.limit_usd * (available / promised if promised > available else 1) for each in active]


def after_request(run: Conversation, tokens: Tokens | None, price: Price) -> Spend:
    """Add one request. One that reported no usage is charged like the dearest, so that the cap still holds."""
    spend = run.spend.model_copy()
    spend.requests += 1
    if tokens is None:
        spend.unpriced_requests += 1
        spend.assumed_usd += _unreported(run)
    else:
        usd = price.of_request(tokens)
        spend.reported_usd += usd
        spend.dearest_usd = max(spend.dearest_usd, usd)
        spend.tokens += tokens
    return spend


def after_loss(run: Conversation) -> Spend:
    """Charge a request that was cut off against the cap.

    It is not counted as an unpriced request: the model is not the cause, so its own cost stays known.
    """
    return run.spend.model_copy(update={"assumed_usd": run.spend.assumed_usd + _unreported(run)})


def final_charge(run: Conversation, *, cut_short: bool) -> Spend:
    """The final charge of a run that sent a prompt.

    One that was cut short is charged for a request in flight, which a provider bills without reporting it. One that
    reported no usage at all is charged at least its estimate.
    """
    spend = after_loss(run) if cut_short else run.spend.model_copy()
    if spend.requests == spend.unpriced_requests:
        spend.assumed_usd = max(spend.assumed_usd, run.estimate_usd)
    return spend


def _unreported(run: Conversation) -> float:
    return run.dearest_usd or LEAST_UNREPORTED * run.estimate_usd
