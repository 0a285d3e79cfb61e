"""Listing threads."""

import logging
from datetime import datetime

import anyio
from anyio import to_thread

from thread_replay.api.threads import (
    Threads,
    ThreadsRequest,
    ThreadSummary,
)
from thread_replay.controller.handlers.paging import page
from thread_replay.controller.handlers.samples import sample_of
from thread_replay.controller.service import Service
from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.history.filters import in_repo, parse_since
from thread_replay.history.indexing import Entry
from thread_replay.records.agents import agent_and_name
from thread_replay.records.caller import Caller

LONG_BACKLOG = 100_000_000
WHOLE_INDEX_SECONDS = 30
SAMPLE_PAGE = 50
log = logging.getLogger(__name__)


async def threads(service: Service, caller: Caller, request: ThreadsRequest) -> Threads:
    catalog, since = service.catalog(caller), parse_since(request.since)
    indexed = anyio.Event()
    service.tasks.start_soon(_index, catalog, service.prices(caller), indexed)
    # The latest threads are read first, so a plain first page need not wait for the rest.
    is_first_page = not (request.query or request.repo or request.source or request.max_turns or request.cursor)
    is_first_page = is_first_page and not (request.model or request.sample)
    with anyio.move_on_after(None if request.sample else WHOLE_INDEX_SECONDS):
        while not (indexed.is_set() or (is_first_page and _has_a_head_start(catalog, request.limit))):
            with anyio.move_on_after(0.005 if is_first_page else None):
                await indexed.wait()
    indexing = not indexed.is_set()
    found = [entry for entry in catalog.entries() if _matches(entry, request, caller, since)]
    if request.repo:
        found = in_repo(found, request.repo, caller)
    sample, next_step = None, "Preview some threads on some models." if found else _why_none(catalog)
    if request.sample and found:
        found, sample = await to_thread.run_sync(
            sample_of, found, request.sample, request.seed, service.planner(caller)
        )
        next_step = "Show the user this list and the sample's summary. Preview it only once they agree."
    limit = SAMPLE_PAGE if sample and "limit" not in request.model_fields_set else request.limit
    shown, next_cursor = page(found, request.cursor, limit)
    return Threads(
        total=len(found),
        indexing=indexing,
        next_cursor=next_cursor,
        threads=[ThreadSummary.model_validate(entry, from_attributes=True) for entry in shown],
        searched=list(map(str, catalog.homes.values())),
        problems=catalog.problems(),
        notices=catalog.deleted_since(since) if since else [],
        sample=sample,
        next_step=next_step,
    )


def _has_a_head_start(catalog: Catalog, limit: int) -> bool:
    """Whether to answer with a first page while a long indexing job goes on.

    Files are indexed by when they were last written, but listed by when they began. Waiting for two pages of them makes
    the first page nearly right.
    """
    return catalog.backlog > LONG_BACKLOG and len(catalog.entries()) >= 2 * limit


def _why_none(catalog: Catalog) -> str:
    if count := len(catalog.entries()):
        return f"No thread matches, of {count}. Loosen the filters."
    return f"No threads found in {' or '.join(map(str, catalog.homes.values()))}. Preview a new prompt or commits."


async def _index(catalog: Catalog, prices: PriceBook, done: anyio.Event) -> None:
    try:
        await to_thread.run_sync(catalog.refresh, prices, abandon_on_cancel=True)
    except Exception:  # it shares a task group with the running batches, which must go on
        log.exception("Indexing failed")
    finally:
        done.set()


def _matches(entry: Entry, request: ThreadsRequest, caller: Caller, since: datetime | None) -> bool:
    return (
        entry.id != caller.thread  # the conversation that is asking is not past work
        and request.source in (None, entry.source)
        and (not request.model or any(_model_name(request.model) in model.casefold() for model in entry.models))
        and (since is None or (entry.started_at is not None and entry.started_at >= since))
        and entry.turns <= (request.max_turns or entry.turns)
        and all(w in entry.words or entry.id.startswith(w) for w in (request.query or "").casefold().split())
    )


def _model_name(typed: str) -> str:
    return agent_and_name(typed.strip().casefold())[1].partition("@")[0]
