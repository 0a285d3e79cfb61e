"""The rules of the cost cap, as pure functions.

A request's usage is reported only after it ends. So for each active run, some money is held back from the cap to cover
its request in flight.
"""

from collections.abc import Sequence
from typing import NamedTuple

from thread_replay.records.usage import Price, Spend, Tokens

LEAST_HOLDBACK = 0.08  # of the estimate
_ROUNDING = 1e-9


class Active(NamedTuple):
    spend: Spend
    estimate_usd: float


def holdback(run: Active) -> float:
    """The money set aside for a run's request in flight: twice its costliest so far, or a share of its estimate."""
    return max(2 * run.spend.dearest_usd, LEAST_HOLDBACK * run.estimate_usd)


def fits(estimate_usd: float, spent_usd: float, active: Sequence[Active], cap_usd: float) -> bool:
    """Whether a new run may start. `spent_usd` includes what the active runs have spent."""
    promised = sum(holdback(run) + max(run.estimate_usd - run.spend.charged_usd, 0) for run in active)
    return spent_usd + promised + estimate_usd <= cap_usd + _ROUNDING


def exhausted(spent_usd: float, active: Sequence[Active], cap_usd: float) -> bool:
    """Whether every active run must stop now."""
    return bool(active) and spent_usd + sum(map(holdback, active)) >= cap_usd


def after_request(run: Active, tokens: Tokens | None, price: Price) -> Spend:
    """Add one request. One that reported no usage is charged like the costliest, so that the cap still holds."""
    spend = run.spend.model_copy()
    spend.requests += 1
    if tokens is None:
        spend.unpriced_requests += 1
        spend.assumed_usd += _a_dear_request(run)
    else:
        usd = price.of_request(tokens)
        spend.reported_usd += usd
        spend.dearest_usd = max(spend.dearest_usd, usd)
        spend.tokens += tokens
    return spend


def after_loss(run: Active) -> Spend:
    """Charge a request whose stream broke off against the cap.

    It is not counted as an unpriced request: the fault is the provider's, so the model's own cost stays known.
    """
    return run.spend.model_copy(update={"assumed_usd": run.spend.assumed_usd + _a_dear_request(run)})


def settled(run: Active, *, cut_short: bool) -> Spend:
    """The final charge of a run that sent a prompt.

    A run that reported no usage is charged its estimate. One that was cut short is also charged its holdback, since a
    provider bills an aborted request without reporting it.
    """
    spend = run.spend.model_copy()
    if spend.requests == spend.unpriced_requests:
        spend.assumed_usd = max(spend.assumed_usd, run.estimate_usd)
    elif cut_short:
        spend.assumed_usd += holdback(run)
    return spend


def _a_dear_request(run: Active) -> float:
    return max(run.spend.dearest_usd, LEAST_HOLDBACK * run.estimate_usd)
