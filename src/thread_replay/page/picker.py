"""The views that lead up to a start: picking, composing and approving."""

from collections import Counter

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import PREVIEW, Preview
from thread_replay.api.results import BRANCHES
from thread_replay.api.reviews import REVIEW_PREVIEW
from thread_replay.api.threads import MODELS, THREADS, ThreadSummary
from thread_replay.controller.handlers.previews import preview_again
from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry
from thread_replay.page.forms import Form
from thread_replay.page.past_spend import spend_by_model
from thread_replay.page.thread_editor import edited_prompts, with_setup
from thread_replay.page.visits import View, Visit, frame


async def threads(visit: Visit) -> str:
    """After a sample was drawn, the list holds only what is ticked, so that the person sees what will run."""
    filters, form = visit.slot.draft.filters, visit.slot.draft.replay
    found = await visit.call(THREADS, **filters.arguments())
    entries = visit.service.catalog(visit.caller).entries()
    if form.sample:
        ticked = (entry for entry in entries if entry.id in form.threads)
        found.threads = [ThreadSummary.model_validate(entry, from_attributes=True) for entry in ticked]
        found.next_cursor = None
    extended = (await visit.service.batch(visit.slot.batch)).plan.tasks if visit.slot.batch else []
    return visit.render(
        "threads",
        found=found,
        filters=filters,
        sample=form.sample,
        had={task.thread for task in extended if task.thread},
        repos=_repos(entries),
        spend=spend_by_model(entries),
        has_history=bool(entries),
    )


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


async def approval(visit: Visit) -> str:
    """The price to approve. Its cap field is shown even when the preview is refused, as the cap may be why."""
    values: dict[str, object] = {"form": getattr(visit.slot.draft, visit.slot.of, Form()), "refusal": None}
    try:
        preview = await _preview(visit, again=False)
        if preview and visit.slot.again == (preview.already_running or preview.already_done):
            preview = await _preview(visit, again=True)
    except Refusal as refusal:
        return visit.render("approval", preview=None, **values | {"refusal": refusal})
    if preview:
        plan = await to_thread.run_sync(visit.service.store.previewed_plan, preview.key)
        values["reviews"] = sum(spec.role == "review" for spec in plan.own_runs)
    return visit.render("approval", preview=preview, **values)


async def _preview(visit: Visit, *, again: bool) -> Preview | None:
    """None while the form lacks what a preview needs."""
    draft = visit.slot.draft
    match visit.slot.of:
        case "replay" if draft.replay.threads and draft.replay.models:
            overrides = draft.replay.overrides(await edited_prompts(visit, draft.replay.threads))
            return await with_setup(visit).call(PREVIEW, again=again, **draft.replay.arguments(), overrides=overrides)
        case "compose" if draft.compose.prompt.strip() and draft.compose.models:
            return await visit.call(PREVIEW, again=again, **draft.compose.arguments())
        case "review" if draft.review.changes.strip() and draft.review.new.strip():
            return await visit.call(REVIEW_PREVIEW, again=again, **draft.review.arguments())
        case "extend" if (added := draft.extend.additions(draft.replay.threads)).keys() - {"cap_usd", "variants"}:
            return await visit.call(PREVIEW, again=again, extend=visit.slot.batch, **added)
        case "retry":
            return await visit.call(PREVIEW, again=again, retry=visit.slot.batch, **draft.retry.arguments())
        case "asked":
            return await preview_again(visit.service, visit.caller, visit.slot.batch or "", again=again)
    return None


def _repos(entries: list[Entry]) -> Counter[str]:
    """How many threads each repository has."""
    return Counter(entry.repo for entry in entries if entry.repo)


VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("setup", "approve", "asked", "compose", "review")},
    **{name: _offering(name) for name in ("models", "reviewers")},
    **{view.__name__: view for view in (threads, repos, branches, approval)},
}
