"""Operations on the program itself: delete, clean, quit, prices, and a link to the page."""

import sys

import anyio
from anyio import to_thread

from thread_replay.api.base import Request, Result
from thread_replay.api.page import Link, OpenRequest
from thread_replay.api.upkeep import DeleteRequest, Prices, PricesRequest, Reclaimed
from thread_replay.controller.modes import MODES
from thread_replay.controller.service import Service
from thread_replay.engine.prices import AUTO_REVIEW, how_to_price
from thread_replay.errors import Refusal
from thread_replay.page.rendering import batch_link
from thread_replay.records.caller import Caller
from thread_replay.storage.housekeeping import leftovers, remove, traces_of, unused_inputs
from thread_replay.workspace.slots import Slots


async def delete(service: Service, caller: Caller, request: DeleteRequest) -> Reclaimed:
    async with service.starting:
        record = service.store.find_batch(request.batch)
        if record.id in service.queue.schedulers:
            raise Refusal(f"Batch {record.id} is running.", "Stop it first.")
        if record.id in service.merging:
            raise Refusal(f"Team {record.id} is in the middle of a merge.", "Delete it when the merge is over.")
        store = service.store
        tryouts = [name for name, mode in MODES.items() if mode.is_tryout]
        records, keys = await to_thread.run_sync(traces_of, record, store, tryouts)
        files = [store.folder / place / each.id for each in records for place in ("batches", "work")]
        # The files go first, which makes room for the new index.
        freed = await to_thread.run_sync(remove, [*files, *map(store.preview_path, keys)])
        store.forget(records, keys)
        freed += await to_thread.run_sync(lambda: remove(unused_inputs(store.folder, "pulls")))
        await to_thread.run_sync(Slots.of(store.folder).tidy)
    exports = store.folder / "exports"
    kept = f" Exports for Harbor stay in {exports}, for their import." if any(exports.glob("*")) else ""
    return Reclaimed(freed_bytes=freed, next_step=f"Batch {record.id} is deleted.{kept}")


async def clean(service: Service, caller: Caller, request: Request) -> Reclaimed:
    async with service.starting:
        batches = service.store.index.batches
        running = [batch.id for batch in batches.values() if batch.state == "running"] + service.merging
        freed = await to_thread.run_sync(lambda: remove(leftovers(service.store.folder, batches, running)))
    return Reclaimed(freed_bytes=freed, next_step="Patches, logs and reports stay until you delete their batch.")


async def quit_when_idle(service: Service, caller: Caller, request: Request) -> Result:
    if service.queue.schedulers or service.merging or service.starting.locked():
        raise Refusal("A batch is running.", "Stop it first, or let it finish: the controller then leaves by itself.")
    service.leaving.set()
    return Result(next_step="The controller has ended. The next command starts a new one.")


async def prices(service: Service, caller: Caller, request: PricesRequest) -> Prices:
    if request.refresh:
        await _refresh_prices(service, caller)
    planner = service.planner(caller)
    await to_thread.run_sync(planner.catalog.refresh, planner.prices)
    used = sorted({model for entry in planner.catalog.entries() for model in entry.models})
    found = {model: planner.prices.get(model) for model in used}
    unpriced = [model for model in used if found[model] is None]
    explained = [model for model in unpriced if model in (unpriced[0], AUTO_REVIEW)]
    advice = " ".join(how_to_price(model, caller.config_file) for model in explained)
    next_step = advice or "Every model in your history has a price."
    return Prices(refreshed_at=planner.prices.refreshed_at, prices=found, next_step=next_step)


async def _refresh_prices(service: Service, caller: Caller) -> None:
    url = service.planner(caller).settings.prices_url
    command = [sys.executable, "-P", "-m", "thread_replay.engine.price_refresh", str(service.store.prices)]
    done = await anyio.run_process([*command, url] if url else command, env=caller.env, check=False)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        why = next((line for line in reversed(lines) if "Error" in line), "")
        raise Refusal(f"The prices could not be refreshed. {why}", "Check the network. The old prices still apply.")


async def open_page(service: Service, caller: Caller, request: OpenRequest) -> Link:
    place = "#/batches" if service.awaiting_approval else "#/decide"
    if request.batch:
        place = batch_link(service.store.find_batch(request.batch))
    code = service.passes.new_code(caller.model_copy(update={"in_person": True}))
    # A browser never sends the fragment, so the code stays out of requests and referrers.
    url = f"http://127.0.0.1:{service.address.port}/{place}?launch={code}"
    return Link(url=url, next_step="Give the user the link. It works once, so get another for each browser.")
