"""A decision's cap, and what its preview says is at stake."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import default_cap
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.records.base import now
from thread_replay.records.notices import Action, Notice
from thread_replay.records.plans import Plan
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.replay.decide.lineup import task_usd
from thread_replay.replay.decide.period import USE_COMMITS
from thread_replay.replay.design import Design
from thread_replay.storage.batch import Batch
from thread_replay.verdict.forecasts import fewest_tasks, likely_tasks, ties_would_settle

LONG_HISTORY = timedelta(days=90)


def set_terms(plan: Plan, design: Design, request: ReplayRequest, planner: Planner) -> None:
    """Cap a decision at twice its likely cost, refuse a cap that can decide nothing, and word its preview."""
    contenders, margin = design.challengers, design.options.margin
    fewest, likely = fewest_tasks(margin, len(contenders)), likely_tasks(margin, len(contenders))
    plan.cap_usd = request.cap_usd or default_cap(plan.briefing.likely_usd or plan.estimate_usd)
    if not (plan.builds_on or planner.previewed):
        _refuse_too_small_a_cap(plan, _cost_of_first(fewest, contenders[0].label, plan))
    plan.briefing.summary[:0] = _stakes(plan, design, planner)
    plan.sources["the margin"] = str(margin)
    if design.is_cut_short:
        text = f"There was time to prepare only {counted(len(plan.tasks), 'turn')}. To add more, preview again."
        plan.briefing.caveats.insert(0, Notice(code="preview_again", text=text, action=Action(argument="decide")))
    elif len(plan.tasks) < likely <= len(plan.tasks) + ((plan.recent_spend and plan.recent_spend.spare_tasks) or 0):
        text = f"At this `margin` a switch often takes {likely} turns, more than one batch holds. It can be extended."
        plan.briefing.caveats.insert(0, Notice(code="needs_extension", text=text, action=Action(argument="margin")))
    elif len(plan.tasks) < likely:
        _warn_of_a_short_history(plan, fewest, likely, planner)
    elif not ties_would_settle(threads := [task.thread or task.id for task in plan.tasks], margin, len(contenders)):
        few = f"Your turns come from only {counted(len(set(threads)), 'thread')}, which may be too few to decide."
        text = f"{few} Name fewer `models`, accept a wider `margin`, or {USE_COMMITS}."
        plan.briefing.caveats.insert(0, Notice(code="few_threads", text=text, action=Action(argument="commits")))
    if not plan.builds_on:
        _mention_earlier_decision(plan, planner)


def _refuse_too_small_a_cap(plan: Plan, least_usd: float) -> None:
    if plan.cap_usd < least_usd:
        raise Refusal(
            f"A cap of {dollars(plan.cap_usd)} can decide nothing: the quickest answer takes {dollars(least_usd)}.",
            f"Raise `cap_usd`, best to {dollars(plan.briefing.likely_usd)} or more, or accept a wider `margin`.",
        )


def _cost_of_first(tasks: int, contender: str, plan: Plan) -> float:
    """The estimate for one contender on the first tasks, with its reviews and their known-answer pairs."""
    first = {task.id for task in plan.tasks[:tasks]}
    others = {spec.id for spec in plan.work if spec.contender and spec.contender.label != contender}
    return sum(
        spec.estimate_usd for spec in plan.runs if spec.task in first and others.isdisjoint((spec.id, *spec.after))
    )


def _stakes(plan: Plan, design: Design, planner: Planner) -> Iterator[str]:
    """The preview's opening sentences: what the person uses, what these turns stand for, and what could be saved."""
    assert design.options.sampling
    used, scope = design.options.sampling.used, plan.recent_spend
    if control := design.options.control:
        yield f"You use {control}, which did most of your spend. A fresh run of it measures any saving."
    else:
        yield f"You use {used}, which cannot be run here, so a saving is judged by your history and by prices."
    if scope is None or scope.share is None:
        return
    yield (
        f"These turns cost {dollars(plan.historical_usd)} at the time. They stand for "
        f"{scope.share:.0%} of the {dollars(scope.total_usd)} that you spent in the {scope.days} "
        f"days to {scope.until}."
    )
    cheapest, today = design.contenders[0], task_usd(used, planner)
    saved = 1 - (task_usd(cheapest.model.model, planner) or 0) / today if today else 0
    if saved > 0 and (monthly := saved * scope.monthly_usd):
        yield f"At stake: up to about {dollars(monthly)} a month, if {cheapest.label} will do."
        if any(account.login == "subscription" for account in plan.accounts) and monthly < scope.total_usd:
            longer = 1 / (1 - saved * scope.share)
            yield f"Your allowance would then last up to {longer:.1f} times as long."


def _warn_of_a_short_history(plan: Plan, fewest: int, likely: int, planner: Planner) -> None:
    has = f"it has {counted(len(plan.tasks), 'fit turn')}, and a switch takes at least {fewest}, more often {likely}"
    is_hopeless = len(plan.tasks) < fewest
    verdict = "is too short to decide" if is_hopeless else "may be too short to decide"
    text = f"Your history {verdict}: {has}. Accept a wider `margin`, or {USE_COMMITS}."
    code = "history_too_short" if is_hopeless else "history_short"
    plan.briefing.caveats.insert(0, Notice(code=code, text=text, action=Action(argument="commits")))
    plan.briefing.caveats += planner.catalog.deleted_since(now() - LONG_HISTORY)


def _mention_earlier_decision(plan: Plan, planner: Planner) -> None:
    """Point to a recent batch that holds some of these runs. One new turn is enough to make this different work."""
    trials = {(spec.task, spec.contender) for spec in plan.work}
    replays = [each for each in planner.store.index.batches.values() if each.mode == "replay"]
    for record in reversed(replays[-5:]):
        with suppress(Refusal):  # it is damaged
            batch = Batch.read(record, planner.store.folder)
            made = [spec for spec, run in batch.each(role="work") if run.state == "done"]
            if shared := sum((spec.task, spec.contender) in trials for spec in made):
                text = f"Batch {record.id} has made {shared} of these runs. To keep them, `extend` it."
                plan.warn("decided_before", text, action=Action(argument="extend", value=record.id))
                return
