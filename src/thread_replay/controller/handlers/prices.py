"""Showing and refreshing prices."""

import sys

import anyio
from anyio import to_thread

from thread_replay.api.upkeep import Prices, PricesRequest
from thread_replay.controller.service import Service
from thread_replay.engine.prices import AUTO_REVIEW, how_to_price
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller


async def prices(service: Service, caller: Caller, request: PricesRequest) -> Prices:
    if request.refresh:
        await _refresh(service, caller)
    planner = service.planner(caller)
    await to_thread.run_sync(planner.catalog.refresh, planner.prices)
    used = sorted({model for entry in planner.catalog.entries() for model in entry.models})
    found = {model: planner.prices.get(model) for model in used}
    unpriced = [model for model in used if found[model] is None]
    explained = [model for model in unpriced if model in (unpriced[0], AUTO_REVIEW)]
    advice = " ".join(how_to_price(model, caller.config_file) for model in explained)
    next_step = advice or "Every model in your history has a price."
    return Prices(refreshed_at=planner.prices.refreshed_at, prices=found, next_step=next_step)


async def _refresh(service: Service, caller: Caller) -> None:
    url = service.planner(caller).settings.prices_url
    command = [
        sys.executable,
        "-P",
        "-m",
        "thread_replay.engine.price_refresh",
        str(service.store.prices),
        *filter(None, [url]),
    ]
    done = await anyio.run_process(command, env=caller.env, check=False)
    if done.returncode:
        why = next(
            (line for line in reversed(done.stderr.decode(errors="replace").splitlines()) if "Error" in line), ""
        )
        raise Refusal(f"The prices could not be refreshed. {why}", "Check the network. The old prices still apply.")
