"""Tokens, prices and money."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from thread_replay.records.base import Record

CostBasis = Literal["priced", "reported", "lower_bound", "shared", "unknown"]
Usd = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_COUNTS = attrgetter("input", "cache_read", "cache_write_5m", "cache_write_1h", "output")


@dataclass(frozen=True, slots=True)
class Tokens:
    """Disjoint counts: `input` is uncached input only, and `output` includes reasoning."""

    input: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    output: int = 0

    @classmethod
    def from_inclusive(cls, all_input: int, cached: int, written: int, output: int) -> Tokens:
        """From OpenAI's counts, whose input includes cache reads and writes."""
        return cls(max(all_input - cached - written, 0), cached, written, 0, output)

    @classmethod
    def total(cls, counts: Iterable[Tokens]) -> Tokens:
        """Much quicker than adding one by one, which matters over a whole history."""
        return cls(*map(sum, zip(*map(_COUNTS, counts), strict=True)))

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h

    def __bool__(self) -> bool:
        return bool(self.all_input or self.output)

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write_5m + other.cache_write_5m,
            self.cache_write_1h + other.cache_write_1h,
            self.output + other.output,
        )

    def beyond(self, other: Tokens) -> Tokens:
        """What this count has that `other` lacks."""
        return Tokens(
            max(self.input - other.input, 0),
            max(self.cache_read - other.cache_read, 0),
            max(self.cache_write_5m - other.cache_write_5m, 0),
            max(self.cache_write_1h - other.cache_write_1h, 0),
            max(self.output - other.output, 0),
        )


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


class Rate(Record):
    """The latest finished runs of one kind, as (units, USD)."""

    samples: list[tuple[float, float]] = Field(default_factory=list)


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if usd >= 0.995 or round(usd, 9) == round(usd, 2):
        return f"${usd:,.2f}"
    return f"${usd:.3f}" if usd >= 0.01 else f"${usd:.4f}"
