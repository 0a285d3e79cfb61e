"""Prices and money."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from thread_replay.records.base import Record
from thread_replay.records.tokens import Tokens
from thread_replay.records.wording import counted

CostBasis = Literal["priced", "reported", "lower_bound", "shared", "unknown"]
Usd = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Tier(Record):
    """USD per million tokens. A cache rate that is left out is the next more general rate."""

    model_config = ConfigDict(extra="forbid")

    input: Usd
    output: Usd
    cache_read: Usd | None = None
    cache_write_5m: Usd | None = None
    cache_write_1h: Usd | None = None

    def cost(self, tokens: Tokens) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write_5m is None else self.cache_write_5m
        long_write = write if self.cache_write_1h is None else self.cache_write_1h
        return (
            tokens.input * self.input
            + tokens.cache_read * read
            + tokens.cache_write_5m * write
            + tokens.cache_write_1h * long_write
            + tokens.output * self.output
        ) / 1e6


class Price(Tier):
    """A model's rates. `above` maps an input size to the rates for a whole request that exceeds it."""

    above: dict[int, Tier] = Field(default_factory=dict)

    def of_request(self, tokens: Tokens) -> float:
        passed = [size for size in self.above if tokens.all_input > size]
        return (self.above[max(passed)] if passed else self).cost(tokens)


class Spend(Record):
    """What one run has cost. Reported and assumed amounts are never mixed."""

    reported_usd: float = 0
    assumed_usd: float = 0
    dearest_usd: float = 0
    requests: int = 0
    unpriced_requests: int = 0
    tokens: Tokens = Tokens()

    @property
    def charged_usd(self) -> float:
        return self.reported_usd + self.assumed_usd

    @property
    def known_usd(self) -> float | None:
        """The reported cost, or None when the reports are missing or have gaps."""
        return None if self.unpriced_requests or not self.requests else self.reported_usd


class Estimate(Record):
    """A run's expected cost. A finished run teaches the measured rate named `rate` its cost per unit."""

    usd: float = 0
    basis: Literal["history", "lines", "measured", "default", "free"] = "free"
    explanation: str = ""
    rate: str | None = None
    units: float = 0
    samples: int = Field(0, description="How many finished runs it was corrected by.")

    @property
    def grounds(self) -> str:
        return self.explanation + (f", corrected by {counted(self.samples, 'finished run')}" if self.samples else "")


class Rate(Record):
    """The latest finished runs of one kind, as (units, USD)."""

    samples: list[tuple[float, float]] = Field(default_factory=list)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if usd >= 0.995 or round(usd, 9) == round(usd, 2):
        return f"${usd:,.2f}"
    return f"${usd:.3f}" if usd >= 0.01 else f"${usd:.4f}"
