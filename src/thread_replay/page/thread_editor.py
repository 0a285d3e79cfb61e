"""The views of one thread: how ready it is, what it says, and the form that corrects it."""

from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from thread_replay.agents.transcripts.threads import Turn
from thread_replay.api.threads import INSPECT, Inspection
from thread_replay.errors import Refusal
from thread_replay.page.visits import View, Visit


async def readiness(visit: Visit) -> str:
    try:
        return visit.render("readiness", thread=await _inspect(visit, []), refusal=None)
    except Refusal as refusal:
        return visit.render("readiness", thread=None, refusal=refusal)


async def reading(visit: Visit) -> str:
    return visit.render("reading", turns=(await _turns(visit, [visit.slot.of])).get(visit.slot.of, []))


async def thread(visit: Visit) -> str:
    """It is shown even when an edit is refused, so that the edit can be corrected."""
    form, name, refusal = visit.slot.draft.replay, visit.slot.of, None
    try:
        found = await _inspect(visit, form.split_after)
    except Refusal as refused:
        try:
            found, refusal = await visit.call(INSPECT, thread=name), refused
        except Refusal:
            return visit.render("lost-thread")
    edits = form.edits_of(name)
    suggested = (str(check.suggested_repo) for check in found.checks if check.suggested_repo)
    repo = next(suggested, edits.repo.strip() if found.readiness != "blocked" else "")
    return visit.render(
        "thread",
        thread=found,
        prompts=(await edited_prompts(visit, [name])).get(name, found.prompts),
        refusal=refusal,
        edits=edits,
        alone=len(form.threads) == 1,
        new_repo=repo,
        moved=await to_thread.run_sync(_moved_with, visit, repo) if repo else [],
    )


async def edited_prompts(visit: Visit, threads: list[str]) -> dict[str, list[str]]:
    """The prompts as they were typed, of those threads in which some were edited."""
    edited = [name for name in threads if visit.slot.draft.replay.edits_of(name).prompts]
    return {name: [turn.prompt for turn in turns] for name, turns in (await _turns(visit, edited)).items()}


def with_setup(visit: Visit) -> Visit:
    return replace(visit, caller=visit.caller.model_copy(update={"setup": visit.slot.draft.replay.setup}))


async def _inspect(visit: Visit, split_after: list[int]) -> Inspection:
    form, name = visit.slot.draft.replay, visit.slot.of
    override = form.edits_of(name).override((await edited_prompts(visit, [name])).get(name, []))
    arguments = {"override": override, "split_after": split_after, "network": form.network}
    arguments |= {"follow_ups": form.follow_ups or "verbatim"}
    return await with_setup(visit).call(INSPECT, thread=name, **arguments)


async def _turns(visit: Visit, threads: list[str]) -> dict[str, list[Turn]]:
    """A thread whose transcript is gone is left out."""
    catalog = visit.service.catalog(visit.caller)

    def read() -> dict[str, list[Turn]]:
        catalog.refresh(visit.service.prices(visit.caller))
        return {entry.id: catalog.thread(entry.id).turns for entry in catalog.entries() if entry.id in threads}

    return await to_thread.run_sync(read) if threads else {}


def _moved_with(visit: Visit, repo: str) -> list[str]:
    """The ticked threads that were held in the same folder as this one, now gone, and are not yet sent to `repo`."""
    form, entries = visit.slot.draft.replay, visit.service.catalog(visit.caller).entries()
    folders = {entry.id: Path(entry.repo) for entry in entries if entry.repo and entry.id in form.threads}
    own = folders.get(visit.slot.of)
    gone = {name: folder for name, folder in folders.items() if name == visit.slot.of or not folder.exists()}
    top = min((each for each in gone.values() if own and own.is_relative_to(each)), default=None)
    together = (name for name, folder in gone.items() if top and folder.is_relative_to(top))
    return [name for name in together if form.edits_of(name).repo.strip() != repo]


VIEWS: dict[str, View] = {view.__name__: view for view in (readiness, reading, thread)}
