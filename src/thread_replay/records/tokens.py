"""Token counts. They need no pydantic, which keeps the start of a process that only reads transcripts short."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

STANDARD_TIER = "standard"
"""The service tier of ordinary list prices. Others, such as `priority`, `fast` and `flex`, have their own."""
BYTES_PER_TOKEN = 4
"""For estimates."""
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
