"""The views that follow from a verdict: checking the judge, reading a run's steps, and adopting a model."""

from contextlib import suppress

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.agents.settings import Defaults, read_config
from thread_replay.api.adoption import ADOPT, Adoption
from thread_replay.api.comparisons import COMPARE
from thread_replay.api.votes import BLIND_PAIR
from thread_replay.controller.handlers.adoption import latest_adoption
from thread_replay.engine.events import steps_of
from thread_replay.errors import Refusal
from thread_replay.page.drafts import VotingPlace
from thread_replay.page.visits import View, Visit, unless_deleted
from thread_replay.records.agents import AgentName
from thread_replay.reports.diffs import render_patch

MOST_STEPS = 1000


async def vote(visit: Visit) -> str:
    ballots = visit.slot.draft.ballots.get(visit.slot.batch or "", VotingPlace())
    voting = await visit.call(BLIND_PAIR, batch=visit.slot.batch, skip=ballots.skipped)
    return await to_thread.run_sync(
        lambda: visit.render("vote", voting=voting, last=ballots.last, render_patch=render_patch)
    )


async def steps(visit: Visit) -> str:
    batch = await visit.service.batch(visit.slot.batch)
    found = await to_thread.run_sync(steps_of, batch.run_folder(batch.find_run(visit.slot.of)))
    return visit.render("steps", steps=found, most=MOST_STEPS)


async def adopt(visit: Visit) -> str:
    """The change that adopts the batch's model, and the one that undoes the latest adoption, whatever came of it."""
    change, refusal = await _try_adopt(visit, batch=visit.slot.batch) if visit.slot.batch else (None, None)
    model = None
    if refusal:  # naming the model overrules some refusals
        advice = (await visit.call(COMPARE, batch=visit.slot.batch)).recommendation
        if model := advice and advice.label:
            change, _ = await _try_adopt(visit, batch=visit.slot.batch, model=model)
    undoing = await _try_adopt(visit, undo=True) if latest_adoption(visit.caller) else None
    return visit.render("adopt", change=change, refusal=refusal, model=model, undoing=undoing)


async def default(visit: Visit) -> str:
    """Whether the recommended model is the agent's default already."""
    specs = (await visit.service.batch(visit.slot.batch)).plan.work
    model = next((spec.model.local for spec in specs if spec.model and spec.model.label == visit.slot.of), None)
    wanted = AGENTS[model.agent].settings.defaults_for(model) if model else None
    now = _defaults(visit, model.agent) if model else None
    return visit.render("default", wanted=wanted, now=now, can_undo=bool(latest_adoption(visit.caller)))


async def adopted(visit: Visit) -> str:
    """A line on the latest adoption, for as long as it can be undone."""
    if not (latest := latest_adoption(visit.caller)):
        return ""
    return visit.render("adopted", agent=AGENTS[latest[1]].title, now=_defaults(visit, latest[1]))


def _defaults(visit: Visit, agent: AgentName) -> Defaults:
    settings = AGENTS[agent].settings
    with suppress(Refusal):
        return settings.defaults_in(read_config(settings.path(visit.caller)))
    return None, None


async def _try_adopt(visit: Visit, **arguments: object) -> tuple[Adoption | None, Refusal | None]:
    """The change that `adopt` would make, or its refusal. Nothing is written."""
    try:
        return await visit.call(ADOPT, **arguments), None
    except Refusal as refusal:
        return None, refusal


VIEWS: dict[str, View] = {view.__name__: unless_deleted(view) for view in (vote, steps, adopt, default, adopted)}
