"""What a run is expected to cost, from known usage and measured rates, and the cap and time limit that follow."""

import math
from collections.abc import Mapping, Sequence

from thread_replay.records.models import ModelChoice
from thread_replay.records.tasks import Task
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Estimate, Price, Rate

TIMES_THE_ORIGINAL = 3
MOST_MINUTES = 360
"""The longest scaled time limit. A thread's time can include hours of waiting for the person's approval."""
STEP_MINUTES = 5
SAMPLES_KEPT = 50
DEFAULT_USAGE = (Tokens(input=3_000, cache_read=35_000, output=700),) * 25
"""A middling coding task, for when there is nothing else to go on."""


def from_usage(
    requests: Sequence[Tokens],
    model: ModelChoice,
    price: Price,
    rates: Mapping[str, Rate],
    *,
    whose: str = "the thread's own usage",
    kind: str = "task",
) -> Estimate:
    """Price `requests` on `model`. Runs of one `kind` on one model and effort share a measured rate."""
    if not requests:
        usd = sum(map(price.of_request, DEFAULT_USAGE))
        return Estimate(usd=usd, basis="default", explanation=f"a default task at {model.model} prices")
    usd = sum(map(price.of_request, requests))
    explanation = f"{whose} at {model.model} prices"
    estimate = Estimate(usd=usd, basis="history", explanation=explanation, rate=f"{kind}:{model.label}", units=usd)
    return corrected(estimate, rates)


def corrected(estimate: Estimate, rates: Mapping[str, Rate]) -> Estimate:
    """Replace the assumed cost per unit with the measured one, where there is one."""
    samples = rates[estimate.rate].samples if estimate.rate and estimate.rate in rates else []
    if not samples:
        return estimate
    per_unit = sum(usd for _, usd in samples) / sum(units for units, _ in samples)
    return estimate.model_copy(update={"usd": estimate.units * per_unit, "basis": "measured", "samples": len(samples)})


def with_sample(rate: Rate | None, units: float, usd: float) -> Rate:
    """Add a finished run's size and cost to a measured rate, which keeps only the latest."""
    return Rate(samples=[*(rate.samples if rate else []), (units, usd)][-SAMPLES_KEPT:])


def default_cap(estimate_usd: float) -> float:
    """Twice the estimate, rounded up to a whole cent."""
    return max(math.ceil(round(estimate_usd * 200, 6)), 1) / 100


def scaled_seconds(task: Task, least_minutes: float) -> float:
    """A task's time limit: long enough for a slower model, or a busier machine, to do what the original did."""
    original = (task.reference and task.reference.seconds) or 0
    minutes = math.ceil(TIMES_THE_ORIGINAL * original / 60 / STEP_MINUTES) * STEP_MINUTES
    return max(min(minutes, MOST_MINUTES), least_minutes) * 60
