"""Model prices: the user's own, then the offline table in genai-prices."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from importlib.metadata import version
from pathlib import Path

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, TieredPrices

from thread_replay.records.base import digest
from thread_replay.records.usage import Price, Tier

_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write_5m": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
}


class PriceBook:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {model.lower(): price for model, price in own.items()}
        self.edition = digest((self._own, _table_version()))
        """Changes whenever any price may have."""

    def get(self, model: str) -> Price | None:
        return self._own.get(model.lower()) or _listed(model.lower())


def how_to_price(model: str, config_file: Path) -> str:
    return (
        f'Add [prices."{model}"] to {config_file}, with input, output and optionally cache_read '
        "in USD per million tokens."
    )


@cache
def _table_version() -> str:
    return version("genai-prices")


@cache
def _listed(model: str) -> Price | None:
    """Read a model's rates once: pricing each request through genai-prices is too slow for a large history."""
    try:
        _, info = get_snapshot().find_provider_model(model, None, None, None)
    except LookupError:
        return None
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
