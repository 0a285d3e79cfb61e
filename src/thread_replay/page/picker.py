"""The views in which work and models are chosen."""

from collections import Counter
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import VariantRequest
from thread_replay.api.results import BRANCHES
from thread_replay.api.threads import MODELS, THREADS, ThreadSummary
from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry
from thread_replay.page.forms import PickingForm, ScoredForm
from thread_replay.page.visits import View, Visit, frame
from thread_replay.replay.variants.files import read_variant


async def threads(visit: Visit) -> str:
    """After a sample was drawn, the list holds only what is ticked, so that the person sees what will run."""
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
    """Refuse what no choice of work and models could make right. It reads files."""
    caller = visit.caller
    for name in read_variant(request, visit.service.planner(caller)).mcp_servers:
        places = {caller.folder, caller.path(visit.slot.draft.compose.repo.strip())}
        places |= set(map(Path, _repos(visit.service.catalog(caller).entries())))
        if not any(name in agent.mcp_servers(caller, place) for agent in AGENTS.values() for place in places):
            raise Refusal(f"No agent's config has an MCP server {name!r}.", "Add it there first.")


def _offering(template: str) -> View:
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
    **{name: frame(name) for name in ("pick", "setup", "compose", "review")},
    **{name: _offering(name) for name in ("models", "reviewers")},
    **{view.__name__: view for view in (threads, variants, repos, branches)},
}
