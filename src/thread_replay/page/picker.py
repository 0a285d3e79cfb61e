"""The views in which work and models are chosen, from the first screen on."""

from collections import Counter
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import VariantRequest
from thread_replay.api.results import BRANCHES
from thread_replay.api.threads import MODELS, THREADS, ThreadSummary
from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry
from thread_replay.history.spending import spending
from thread_replay.page.forms import PickingForm, ScoredForm
from thread_replay.page.visits import View, Visit, frame
from thread_replay.records.base import now
from thread_replay.records.plans import MONTH
from thread_replay.replay.decide.period import Period, find_period
from thread_replay.replay.variants.files import read_variant


async def spend(visit: Visit) -> str:
    """Where the money went, in the period that a decision would look at, or so far while the history is being read."""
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


async def threads(visit: Visit) -> str:
    """The list of threads. After a sample was drawn it holds only those ticked, so the person sees what will run."""
    draft = visit.slot.draft
    form: PickingForm = draft.extend if visit.slot.of == "extend" else draft.replay
    found = await visit.call(THREADS, **draft.filters.arguments())
    entries = visit.service.catalog(visit.caller).entries()
    if form.sample:
        ticked = (entry for entry in entries if entry.id in form.threads)
        found.threads = [ThreadSummary.model_validate(entry, from_attributes=True) for entry in ticked]
        found.next_cursor = None
    extended = (await visit.service.batch(visit.slot.batch)).plan.tasks if visit.slot.batch else []
    return visit.render(
        "threads",
        found=found,
        filters=draft.filters,
        sample=form.sample,
        had={task.thread for task in extended if task.thread},
        repos=_repos(entries),
        models=Counter(entry.models[0] for entry in entries if entry.models),
        has_history=bool(entries),
    )


async def variants(visit: Visit) -> str:
    """The fields of the variants, each with what is wrong in it."""
    form: ScoredForm = getattr(visit.slot.draft, visit.slot.of)
    problems = {(letter, "name"): text for letter, text in form.misnamed_variants.items()}
    for letter, variant in form.variants.items():
        for field, value in variant.arguments().items():
            try:
                await to_thread.run_sync(_check_variant, visit, VariantRequest.model_validate({field: value}))
            except Refusal as refusal:
                problems[letter, field] = str(refusal)
    return visit.render("variants", problems=problems)


def _check_variant(visit: Visit, request: VariantRequest) -> None:
    """Refuse a variant that is wrong whatever work and models are chosen. It reads files."""
    caller = visit.caller
    for name in read_variant(request, visit.service.planner(caller)).mcp_servers:
        places = {caller.folder, caller.path(visit.slot.draft.compose.repo.strip())}
        places |= set(map(Path, _repos(visit.service.catalog(caller).entries())))
        if not any(name in agent.mcp_servers(caller, place) for agent in AGENTS.values() for place in places):
            raise Refusal(f"No agent's config has an MCP server {name!r}.", "Add it there first.")


def _view_with_models(template: str) -> View:
    async def view(visit: Visit) -> str:
        offered = await visit.call(MODELS)
        providers = [
            (AGENTS[each.agent].title, each.provider, [row for row in offered.models if row.agent == each.agent])
            for each in offered.accounts
        ]
        return visit.render(template, models=offered.models, providers=providers)

    return view


async def repos(visit: Visit) -> str:
    return visit.render("repos", repos=_repos(visit.service.catalog(visit.caller).entries()))


async def branches(visit: Visit) -> str:
    try:
        found = await visit.call(BRANCHES, repo=visit.slot.draft.compose.repo.strip() or None)
    except Refusal as refusal:
        return visit.render("branches", branches=[], refusal=refusal)
    return visit.render("branches", branches=found.branches, refusal=None)


def _repos(entries: list[Entry]) -> Counter[str]:
    """How many threads each repository has."""
    return Counter(entry.repo for entry in entries if entry.repo)


VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("decide", "pick", "setup", "compose", "review")},
    **{name: _view_with_models(name) for name in ("models", "reviewers")},
    **{view.__name__: view for view in (spend, threads, variants, repos, branches)},
}
