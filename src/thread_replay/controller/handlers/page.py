"""Links to the page."""

from thread_replay.api.page import Link, OpenRequest
from thread_replay.controller.service import Service
from thread_replay.page.views import batch_link
from thread_replay.records.caller import Caller


async def open_page(service: Service, caller: Caller, request: OpenRequest) -> Link:
    place = "#/batches" if service.awaiting_approval else "#/decide"
    if request.batch:
        place = batch_link(service.store.find_batch(request.batch))
    code = service.passes.new_code(caller.model_copy(update={"in_person": True}))
    # A browser never sends the fragment, so the code stays out of requests and referrers.
    url = f"http://127.0.0.1:{service.address.port}/{place}?launch={code}"
    return Link(url=url, next_step="Give the user the link. It works once, so get another for each browser.")
