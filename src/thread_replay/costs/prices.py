"""Model prices: the user's own, then any refreshed ones, then the offline table in genai-prices."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from importlib.metadata import version
from pathlib import Path

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices
from pydantic import Field

from thread_replay.records.base import Stored, digest, now
from thread_replay.records.files import read_record
from thread_replay.records.usage import Price, Tier

_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write_5m": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
}
# Claude Code's default models, which genai-prices 0.4 lacks, at the rates that Claude Code 2.1.358 itself charges.
_NOT_YET_LISTED = {
    "claude-opus-5-6": Price(input=4, output=20, cache_read=0.2, cache_write_5m=5, cache_write_1h=8),
    "claude-sonnet-5-6": Price(input=2, output=10, cache_read=0.1, cache_write_5m=2.5, cache_write_1h=4),
}


class RefreshedPrices(Stored):
    at: datetime = Field(default_factory=now)
    table_version: str
    prices: dict[str, Price]


class PriceBook:
    def __init__(self, own: Mapping[str, Price], refreshed_file: Path | None = None) -> None:
        self._own = {model.lower(): price for model, price in own.items()}
        refreshed = read_record(refreshed_file, RefreshedPrices) if refreshed_file and refreshed_file.exists() else None
        if refreshed and refreshed.table_version != table_version():  # an upgrade brought a newer table
            refreshed = None
        self._refreshed = refreshed.prices if refreshed else {}
        self.refreshed_at = refreshed.at if refreshed else None
        self.edition = digest((self._own, table_version(), self.refreshed_at))
        """Changes whenever any price may have."""

    def get(self, model: str) -> Price | None:
        name = model.lower()
        refreshed = self._refreshed.get(name) or self._refreshed.get(_undated(name))
        return self._own.get(name) or refreshed or _listed(name) or _NOT_YET_LISTED.get(name)


def how_to_price(model: str, config_file: Path) -> str:
    return (
        f'Add [prices."{model}"] to {config_file}, with input, output and optionally cache_read '
        "in USD per million tokens. Or try `thread-replay prices --refresh`."
    )


@cache
def _undated(model: str) -> str:
    return re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", model)


@cache
def table_version() -> str:
    return version("genai-prices")


@cache
def _listed(model: str) -> Price | None:
    """Read a model's rates once: pricing each request through genai-prices is too slow for a large history."""
    try:
        _, info = get_snapshot().find_provider_model(model, None, None, None)
    except LookupError:
        return None
    return price_of(info)


def price_of(info: ModelInfo) -> Price | None:
    listed = info.get_prices(datetime.now(UTC))
    base = _rates(listed, 0)
    if "input" not in base or "output" not in base:
        return None
    tiered = [rate for name in _RATE_NAMES.values() if isinstance(rate := getattr(listed, name), TieredPrices)]
    sizes = sorted({tier.start for rate in tiered for tier in rate.tiers})
    return Price(**base, above={size: Tier(**_rates(listed, size)) for size in sizes})


def _rates(listed: ModelPrice, size: int) -> dict[str, float]:
    rates: dict[str, float] = {}
    for ours, theirs in _RATE_NAMES.items():
        rate = getattr(listed, theirs)
        if isinstance(rate, TieredPrices):
            rate = next((tier.price for tier in reversed(rate.tiers) if tier.start <= size), rate.base)
        if isinstance(rate, Decimal):
            rates[ours] = float(rate)
    return rates
