"""The views that lead up to a start: picking, setting up, composing and approving."""

from collections import Counter
from dataclasses import replace

from thread_replay.api.batches import LOOKUP
from thread_replay.api.previews import PREVIEW, Preview
from thread_replay.api.results import BRANCHES
from thread_replay.api.reviews import REVIEW_PREVIEW
from thread_replay.api.threads import INSPECT, MODELS, THREADS, Inspection
from thread_replay.controller.page.visits import View, Visit, frame
from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry


async def threads(visit: Visit) -> str:
    filters = visit.slot.draft.filters
    found = await visit.call(THREADS, **filters.arguments())
    entries = visit.service.catalog(visit.caller).entries()
    return visit.render("threads", found=found, filters=filters, repos=_repos(entries), has_history=bool(entries))


async def readiness(visit: Visit) -> str:
    try:
        return visit.render("readiness", thread=await _inspect(visit, []), refusal=None)
    except Refusal as refusal:
        return visit.render("readiness", thread=None, refusal=refusal)


async def thread(visit: Visit) -> str:
    """One thread's setup form. It is shown even when an edit is refused, so that the edit can be corrected."""
    form = visit.slot.draft.replay
    values = {"edits": form.edits_of(visit.slot.of), "alone": len(form.threads) == 1}
    try:
        return visit.render("thread", thread=await _inspect(visit, form.split_after), refusal=None, **values)
    except Refusal as refusal:
        try:
            unedited = await visit.call(INSPECT, thread=visit.slot.of)
        except Refusal:
            return visit.render("lost-thread", refusal=refusal)
        return visit.render("thread", thread=unedited, refusal=refusal, **values)


def _offering(template: str) -> View:
    async def view(visit: Visit) -> str:
        offered = await visit.call(MODELS)
        providers = {account.agent: account.provider for account in offered.accounts}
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


async def extend(visit: Visit) -> str:
    return visit.render("extend", record=visit.service.store.find_batch(visit.slot.batch))


async def approval(visit: Visit) -> str:
    """The price to approve. Its cap field is shown even when the preview is refused, as the cap may be why."""
    try:
        preview = await _preview(visit)
    except Refusal as refusal:
        return visit.render("approval", preview=None, refusal=refusal, running=None)
    running = preview and (preview.already_running or (await visit.call(LOOKUP, key=preview.key)).batch)
    return visit.render("approval", preview=preview, refusal=None, running=running)


async def _preview(visit: Visit) -> Preview | None:
    """None while the form lacks what a preview needs."""
    draft = visit.slot.draft
    match visit.slot.of:
        case "replay" if draft.replay.threads and draft.replay.models:
            return await _with_setup(visit).call(PREVIEW, **draft.replay.arguments())
        case "compose" if draft.compose.prompt.strip() and draft.compose.models:
            return await visit.call(PREVIEW, **draft.compose.arguments())
        case "review" if draft.review.changes.strip() and draft.review.new.strip():
            return await visit.call(REVIEW_PREVIEW, **draft.review.arguments())
        case "extend" if (added := draft.extend.additions(draft.replay.threads)).keys() - {"cap_usd", "variants"}:
            return await visit.call(PREVIEW, extend=visit.slot.batch, **added)
        case "retry":
            return await visit.call(PREVIEW, retry=visit.slot.batch, **draft.retry.arguments())
    return None


async def _inspect(visit: Visit, split_after: list[int]) -> Inspection:
    form, thread = visit.slot.draft.replay, visit.slot.of
    edited = {"override": form.edits_of(thread).override(), "split_after": split_after, "network": form.network}
    return await _with_setup(visit).call(INSPECT, thread=thread, **edited)


def _repos(entries: list[Entry]) -> Counter[str]:
    """How many threads each repository has."""
    return Counter(entry.repo for entry in entries if entry.repo)


def _with_setup(visit: Visit) -> Visit:
    return replace(visit, caller=visit.caller.model_copy(update={"setup": visit.slot.draft.replay.setup}))


VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("setup", "approve", "compose", "review", "retry")},
    **{name: _offering(name) for name in ("models", "reviewers")},
    **{view.__name__: view for view in (threads, readiness, thread, repos, branches, extend, approval)},
}
