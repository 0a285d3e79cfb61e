"""`python -m thread_replay.engine.price_refresh FILE [URL]`: download the current price table.

It is a program of its own so that it runs with the caller's proxy and certificate settings.
"""

import sys
from pathlib import Path

from genai_prices.update_prices import DEFAULT_UPDATE_URL, UpdatePrices

from thread_replay.engine.prices import RefreshedPrices, price_key, prices_of, table_version
from thread_replay.storage.files import write_record

PROVIDERS = ("openai", "anthropic")


def refresh(path: Path, url: str = DEFAULT_UPDATE_URL) -> None:
    snapshot = UpdatePrices(url=url).fetch()
    models = [m for each in (snapshot.providers if snapshot else []) if each.id in PROVIDERS for m in each.models]
    prices = {price_key(m.id.lower(), tier): price for m in models for tier, price in prices_of(m).items()}
    if not prices:
        raise ValueError(f"{url} lists no prices that we can use")
    write_record(path, RefreshedPrices(table_version=table_version(), prices=prices))


if __name__ == "__main__":
    refresh(Path(sys.argv[1]), *sys.argv[2:])
