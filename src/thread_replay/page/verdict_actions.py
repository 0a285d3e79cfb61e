"""The views that follow from a verdict: checking the judge, reading a run's steps, and adopting a model."""

from anyio import to_thread

from thread_replay.api.adoption import ADOPT, Adoption
from thread_replay.api.votes import BLIND_PAIR
from thread_replay.engine.events import steps_of
from thread_replay.errors import Refusal
from thread_replay.page.visits import View, Visit, unless_deleted
from thread_replay.reports.diffs import render_patch

MOST_STEPS = 1000


async def vote(visit: Visit) -> str:
    voting = await visit.call(BLIND_PAIR, batch=visit.slot.batch)
    return await to_thread.run_sync(lambda: visit.render("vote", voting=voting, render_patch=render_patch))


async def steps(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    found = await to_thread.run_sync(steps_of, batch.run_folder(batch.find_run(visit.slot.of)))
    return visit.render("steps", steps=found, most=MOST_STEPS)


async def adopt(visit: Visit) -> str:
    try:
        change = await visit.call(ADOPT, batch=visit.slot.batch)
    except Refusal as refusal:
        return visit.render("adopt", change=None, undoing=None, refusal=refusal)
    return visit.render("adopt", change=change, undoing=await _undoing(visit), refusal=None)


async def _undoing(visit: Visit) -> Adoption | None:
    try:
        return await visit.call(ADOPT, undo=True)
    except Refusal:
        return None


VIEWS: dict[str, View] = {view.__name__: unless_deleted(view) for view in (vote, steps, adopt)}
