"""The views of one thread: how ready it is, what it says, and the form that corrects it."""

import os
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.transcripts.threads import Turn
from thread_replay.api.threads import INSPECT, Inspection
from thread_replay.errors import Refusal
from thread_replay.page.forms import thread_of
from thread_replay.page.visits import View, Visit
from thread_replay.planning.thread_tasks import thread_and_turn


async def readiness(visit: Visit) -> str:
    try:
        return visit.render("readiness", thread=await _inspect(visit, []), refusal=None)
    except Refusal as refusal:
        return visit.render("readiness", thread=None, refusal=refusal)


async def reading(visit: Visit) -> str:
    return visit.render("reading", turns=(await _turns(visit, [visit.slot.of])).get(visit.slot.of, []))


async def thread(visit: Visit) -> str:
    """One thread, with the form that corrects it. It is shown even when an edit is refused, so that can be undone."""
    form, name, refusal = visit.slot.draft.replay, visit.slot.of, None
    try:
        found = await _inspect(visit, form.split_after)
    except Refusal as refused:
        try:
            found, refusal = await visit.call(INSPECT, thread=name), refused
        except Refusal:
            return visit.render("lost-thread")
    return visit.render(
        "thread",
        thread=found,
        prompts=(await original_prompts(visit, [name])).get(name, found.prompts),
        refusal=refusal,
        edits=form.edits_of(name),
        alone=len(form.threads) == 1,
        suggested_repo=next((check.suggested_repo for check in found.checks if check.suggested_repo), None),
        gone=await to_thread.run_sync(_gone_folder, visit),
    )


async def original_prompts(visit: Visit, threads: list[str]) -> dict[str, list[str]]:
    """The original prompts of those threads in which some were edited."""
    edited = [name for name in threads if visit.slot.draft.replay.edits_of(name).prompts]
    return {name: [turn.prompt for turn in turns] for name, turns in (await _turns(visit, edited)).items()}


def with_setup(visit: Visit) -> Visit:
    """The visit, with the setup commands that were typed on the page in its caller."""
    return replace(visit, caller=visit.caller.model_copy(update={"setup": visit.slot.draft.replay.setup}))


async def _inspect(visit: Visit, split_after: list[int]) -> Inspection:
    form, name = visit.slot.draft.replay, visit.slot.of
    override = form.edits_of(name).override((await original_prompts(visit, [name])).get(name, []))
    arguments = {"override": override, "split_after": split_after, "network": form.network}
    arguments |= {"follow_ups": form.follow_ups or "verbatim"}
    return await with_setup(visit).call(INSPECT, thread=name, **arguments)


async def _turns(visit: Visit, threads: list[str]) -> dict[str, list[Turn]]:
    """The turns of each thread, or the one of each THREAD:N. One whose transcript is gone is left out."""
    catalog = visit.service.catalog(visit.caller)

    def turns_of(name: str) -> list[Turn]:
        if ":" not in name:
            return catalog.thread(name).turns
        thread, number = thread_and_turn(name)
        return catalog.thread(thread).turns[number - 1 : number]

    def read() -> dict[str, list[Turn]]:
        catalog.refresh(visit.service.prices(visit.caller))
        known = {entry.id for entry in catalog.entries()}
        return {name: turns_of(name) for name in threads if thread_of(name) in known}

    return await to_thread.run_sync(read) if threads else {}


def _gone_folder(visit: Visit) -> str | None:
    """The missing folder that the thread was held in: the topmost that it shares with other ticked threads."""
    ticked = {thread_of(name) for name in (visit.slot.of, *visit.slot.draft.replay.threads)}
    entries = visit.service.catalog(visit.caller).entries()
    folders = {entry.id: Path(entry.repo) for entry in entries if entry.repo and entry.id in ticked}
    gone = {name: folder for name, folder in folders.items() if folder.is_absolute() and not os.path.lexists(folder)}
    if (own := gone.get(thread_of(visit.slot.of))) is None:
        return None
    return visit.caller.moved_from(own) or str(min(filter(own.is_relative_to, gone.values())))


VIEWS: dict[str, View] = {view.__name__: view for view in (readiness, reading, thread)}
