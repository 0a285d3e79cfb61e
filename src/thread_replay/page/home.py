"""The first screen: where the money went."""

from anyio import to_thread

from thread_replay.api.threads import THREADS
from thread_replay.errors import Refusal
from thread_replay.history.spending import spending
from thread_replay.page.visits import View, Visit, frame
from thread_replay.records.base import now
from thread_replay.replay.decide.period import MONTH, Period, find_period


async def spend(visit: Visit) -> str:
    """The period is the one that a decision would look at. While a long history is being read, it shows what is."""
    found, planner = await visit.call(THREADS), visit.service.planner(visit.caller)
    period, refusal = None, None
    if not found.indexing:
        try:
            period = await to_thread.run_sync(find_period, None, None, planner)
        except Refusal as refused:
            refusal = refused
    period = period or Period(now() - MONTH, now(), spending(planner.catalog.entries(), now() - MONTH), [])
    is_current = period.end.date() == now().date()
    return visit.render("spend", found=found, period=period, is_current=is_current, refusal=refusal)


VIEWS: dict[str, View] = {"spend": spend, "decide": frame("decide")}
