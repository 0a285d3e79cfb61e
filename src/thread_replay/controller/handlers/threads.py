"""What there is to replay: listing, sampling and inspecting threads, and listing models."""

import logging
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial

import anyio
from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.base import Request
from thread_replay.api.threads import (
    CheckRow,
    Chunk,
    Inspection,
    InspectRequest,
    ModelRow,
    Models,
    Sample,
    Threads,
    ThreadsRequest,
    ThreadSummary,
)
from thread_replay.controller.handlers.paging import one_page
from thread_replay.controller.service import Service
from thread_replay.engine.prices import PriceBook
from thread_replay.errors import Refusal
from thread_replay.history.catalog import Catalog
from thread_replay.history.filters import in_repo, parse_since
from thread_replay.history.indexing import Entry
from thread_replay.history.sampling import draw, fit_usd, spend
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import rewind_context, thread_and_turn
from thread_replay.records.agents import HOST_AGENT, AgentName, agent_and_name
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice
from thread_replay.records.outcomes import known_reference
from thread_replay.records.tasks import Task
from thread_replay.records.wording import counted
from thread_replay.rewind.tasks import rewind, rewind_turns

LONG_BACKLOG = 100_000_000
WHOLE_INDEX_SECONDS = 30
SAMPLE_PAGE = 50
log = logging.getLogger(__name__)
FEWEST_TO_STAND_FOR = 10


async def threads(service: Service, caller: Caller, request: ThreadsRequest) -> Threads:
    catalog, since = service.catalog(caller), parse_since(request.since)
    indexed = anyio.Event()
    service.tasks.start_soon(_index, catalog, service.prices(caller), indexed)
    # The latest threads are read first, so a plain first page need not wait for the rest.
    is_first_page = not (request.query or request.repo or request.source or request.max_turns or request.cursor)
    is_first_page = is_first_page and not (request.model or request.sample)
    with anyio.move_on_after(None if request.sample else WHOLE_INDEX_SECONDS):
        while not (indexed.is_set() or (is_first_page and _can_answer_early(catalog, request.limit))):
            with anyio.move_on_after(0.005 if is_first_page else None):
                await indexed.wait()
    indexing = not indexed.is_set()
    found = [entry for entry in catalog.entries() if _matches(entry, request, caller, since)]
    if request.repo:
        found = in_repo(found, request.repo, caller)
    sample, next_step = None, "Preview some threads on some models." if found else _why_none(catalog)
    if request.sample and found:
        found, sample = await to_thread.run_sync(_sample, found, request.sample, request.seed, service.planner(caller))
        next_step = "Show the user this list and the sample's summary. Preview it only once they agree."
    limit = SAMPLE_PAGE if sample and "limit" not in request.model_fields_set else request.limit
    shown, next_cursor = one_page(found, request.cursor, limit)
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


def _can_answer_early(catalog: Catalog, limit: int) -> bool:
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


def _sample(matching: Sequence[Entry], count: int, seed: int, planner: Planner) -> tuple[list[Entry], Sample]:
    """Draw threads that are fit for a verdict, and list them in the order of `matching`. It blocks."""
    context = rewind_context(planner)

    def is_fit(entry: Entry) -> bool:
        return rewinds_well(entry.id)

    @cache
    def rewinds_well(thread: str) -> bool:
        try:
            [found] = rewind(planner.catalog.thread(thread), context)
        except Refusal:
            return False
        return found.task.fit_for_verdict and known_reference(found.task) is not None

    drawn, total = draw(matching, count, seed, is_fit), spend(planner.catalog.entries())
    chosen = {entry.id for entry in drawn.threads}
    share = round(fit_usd(matching, is_fit) / total, 4) if total else None
    summary = f"{counted(len(chosen), 'thread')} drawn with seed {seed}, evenly from the cheapest to the dearest."
    if unfit := drawn.tried - len(chosen):
        summary += f" {unfit} more {'was' if unfit == 1 else 'were'} tried and not fit for a verdict."
    if len(chosen) < count:
        summary += f" That is fewer than the {count} asked for."
    if len(chosen) < FEWEST_TO_STAND_FOR:
        summary += " So few cannot stand for the rest of your work."
    elif share is not None:
        summary += f" They stand for about {share:.0%} of your recorded spend."
    sample = Sample(
        seed=seed, threads=[entry.id for entry in drawn.threads], tried=drawn.tried, spend_share=share, summary=summary
    )
    return [entry for entry in matching if entry.id in chosen], sample


async def inspect(service: Service, caller: Caller, request: InspectRequest) -> Inspection:
    return await to_thread.run_sync(_inspection, service.planner(caller), request)


def _inspection(planner: Planner, request: InspectRequest) -> Inspection:
    context = rewind_context(planner)
    name, turn = thread_and_turn(request.thread) if ":" in request.thread else (request.thread, None)
    thread = planner.catalog.thread(name)
    rewound = partial(rewind, thread, context, request.override, network=request.network, follow_ups=request.follow_ups)
    if turn is None:
        [whole], turns = rewound(), thread.turns
    elif request.split_after:
        raise Refusal("A single turn cannot be split.", "Leave out `split_after`.")
    else:
        overrides = {turn: request.override} if request.override else {}
        [whole] = rewind_turns(thread, [turn], context, overrides, network=request.network)
        turns = [thread.turns[turn - 1]]
    chunks = rewound(request.split_after) if request.split_after else []
    task = whole.task
    assert task.reference
    return Inspection(
        id=task.id,
        source=thread.source,
        title=task.title,
        repo=str(task.repo) if task.repo else thread.cwd,
        started_at=turns[0].at,
        turns=len(turns),
        cost_usd=task.reference.cost_usd,
        cost_basis=task.reference.cost_basis,
        prompts=(request.override and request.override.prompts) or [each.prompt for each in turns],
        tokens=task.reference.tokens,
        baseline=task.baseline,
        reference=task.reference,
        readiness=task.readiness,
        checks=list(map(CheckRow.of, task.checks)),
        fit_for_verdict=task.fit_for_verdict,
        preparation=task.preparation,
        original_model=whole.original_model,
        suggested_split=task.suggested_split,
        chunks=[_chunk(each.task) for each in chunks],
        next_step="Apply the remedies in `checks`." if task.readiness == "blocked" else "Preview it on some models.",
    )


def _chunk(task: Task) -> Chunk:
    checks = list(map(CheckRow.of, task.checks))
    return Chunk(**dict(task) | {"turns": len(task.prompts), "readiness": task.readiness, "checks": checks})


async def models(service: Service, caller: Caller, request: Request) -> Models:
    prices = service.prices(caller)
    found: dict[AgentName, AgentInfo] = {}
    for name, agent in AGENTS.items():
        try:
            found[name] = await agent.describe(caller)
        except Refusal:
            if name == HOST_AGENT:  # the others are optional
                raise
    rows = [
        ModelRow(
            model=ModelChoice(agent=name, name=model.name, effort=model.default_effort).model,
            agent=name,
            efforts=model.efforts,
            default_effort=model.default_effort,
            priced=bool(price := prices.get(model.name)),
            input_usd_per_million=price.input if price else None,
            output_usd_per_million=price.output if price else None,
        )
        for name, info in found.items()
        for model in info.models
    ]
    accounts = [info.account for info in found.values()]
    return Models(models=rows, accounts=accounts, next_step="Give models to a preview as NAME or NAME@EFFORT.")
