"""Model prices: the user's own, then any refreshed ones, then the offline table in genai-prices."""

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
from thread_replay.records.model_names import makers_name, undated_name
from thread_replay.records.tokens import STANDARD_TIER
from thread_replay.records.usage import Price, Tier
from thread_replay.storage.files import read_record

AUTO_REVIEW = "codex-auto-review"
_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write_5m": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
}


class RefreshedPrices(Stored):
    at: datetime = Field(default_factory=now)
    table_version: str
    prices: dict[str, Price]
    """By model, or by "MODEL TIER" for another service tier than the standard one."""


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

    def get(self, model: str, tier: str = STANDARD_TIER) -> Price | None:
        """A model's price under any provider's spelling, or None. A tier scales the user's own price in proportion."""
        own = _look_up(self._own, model, STANDARD_TIER)
        if tier == STANDARD_TIER:
            return own or self._published(model, tier)
        standard, special = self._published(model, STANDARD_TIER), self._published(model, tier)
        if own and standard and special and standard.output:
            special = _scaled(own, special.output / standard.output)
        return _look_up(self._own, model, tier) or special

    def _published(self, model: str, tier: str) -> Price | None:
        return (
            _look_up(self._refreshed, model, tier)
            or _listed(makers_name(model).lower(), tier)
            or _listed(model.lower(), tier)
        )


def price_key(model: str, tier: str) -> str:
    return model if tier == STANDARD_TIER else f"{model} {tier}"


def why_unpriced(model: str, tier: str = STANDARD_TIER) -> str:
    if model == AUTO_REVIEW:
        return f"{model} answers Codex's approval requests in the person's place, and has no published price."
    return f"{model} has no known price{'' if tier == STANDARD_TIER else f' at the {tier} tier'}."


def how_to_price(model: str, config_file: Path) -> str:
    why = f"{why_unpriced(model)} Replays never use it. Threads that did have a lower bound as their cost. "
    return (why if model == AUTO_REVIEW else "") + (
        f'Add [prices."{model}"] to {config_file}, with input, output and optionally cache_read '
        "in USD per million tokens. Or try `thread-replay prices --refresh`."
    )


def _look_up(prices: Mapping[str, Price], model: str, tier: str) -> Price | None:
    for name in (model.lower(), makers_name(model).lower(), undated_name(model)) if prices else ():
        if price := prices.get(price_key(name, tier)):
            return price
    return None


def _scaled(price: Price, factor: float) -> Price:
    def rates(tier: Tier) -> dict[str, float]:
        return {name: rate * factor for name in _RATE_NAMES if (rate := getattr(tier, name)) is not None}

    return Price(**rates(price), above={size: Tier(**rates(tier)) for size, tier in price.above.items()})


@cache
def table_version() -> str:
    return version("genai-prices")


@cache
def _listed(model: str, tier: str) -> Price | None:
    """Read a model's rates once: pricing each request through genai-prices is too slow for a large history."""
    try:
        _, info = get_snapshot().find_provider_model(model, None, None, None)
    except LookupError:
        return None
    return prices_of(info).get(tier)


def prices_of(info: ModelInfo) -> dict[str, Price]:
    """A model's prices by service tier. genai-prices calls a tier `service_tier`, `speed` or `processing`."""
    at = datetime.now(UTC)
    listed = {STANDARD_TIER: info.get_prices(at)}
    for variant in info.price_variants or ():
        if len(variant.when) == 1 and (variant.constraint is None or variant.constraint.active(at)):
            [tier] = variant.when.values()
            listed.setdefault(str(tier), info.get_prices(at, variant.when))
    return {tier: price for tier, rates in listed.items() if (price := _price(rates))}


def _price(listed: ModelPrice) -> Price | None:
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
