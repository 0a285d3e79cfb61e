"""Previewing a plan of any mode for approval."""

from collections.abc import Iterator

from thread_replay.api.base import Request
from thread_replay.api.previews import PlannedRun, Planning, PlanRequest, Preview, Provider, ReplayRequest, TaskRow
from thread_replay.api.reviews import ProfileText, ReviewRequest
from thread_replay.api.team import TeamRequest
from thread_replay.controller.keys import as_previewed, keyed_plan, same_work, stand_in
from thread_replay.controller.modes import mode_named
from thread_replay.controller.service import Service
from thread_replay.engine.budget import worst_request_usd
from thread_replay.engine.scheduler import CONCURRENCY, runs_at_once
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.models import Account
from thread_replay.records.notices import Action, Notice
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord
from thread_replay.records.tasks import Task, grouped_caveats
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.review.profiles import DEFAULT_PROFILE

MOST_SKIPPED = 5
"""No more skipped tasks than these get a caveat each. `skipped` has them all."""


async def preview_replay(service: Service, caller: Caller, request: ReplayRequest) -> Preview:
    return await _preview(service, caller, "replay", request)


async def preview_team(service: Service, caller: Caller, request: TeamRequest) -> Preview:
    return await _preview(service, caller, "team", request)


async def preview_review(service: Service, caller: Caller, request: ReviewRequest) -> Preview:
    return await _preview(service, caller, "review", request)


async def default_profile(service: Service, caller: Caller, request: Request) -> ProfileText:
    return ProfileText(text=DEFAULT_PROFILE.read_text(encoding="utf-8"), next_step="Save it, edit it, and preview it.")


async def planning(service: Service, caller: Caller, request: Request) -> Planning:
    """Say what the controller is working out for a preview right now."""
    return Planning(doing=service.planning)


async def preview_again(service: Service, caller: Caller, key: str, *, again: bool) -> Preview:
    """Today's preview of the request behind a key."""
    earlier = service.store.index.previews.get(key)
    if earlier is None:
        raise Refusal(f"The preview {key} has expired.", "Ask for a new one.")
    request = mode_named(earlier.mode).request.model_validate(earlier.request | {"again": again})
    assert isinstance(request, PlanRequest)
    return await _preview(service, as_previewed(caller, earlier), earlier.mode, request)


async def _preview(service: Service, caller: Caller, mode: str, request: PlanRequest) -> Preview:
    """Plan a request, store the plan under a key, and describe it."""
    key, plan = await keyed_plan(service, caller, mode, request)
    work = [spec for spec in plan.own_runs if spec.role == "work"]
    twins = [] if request.again else same_work(service, plan)
    standing = await stand_in(service, twins)
    twin = standing or next(iter(twins), None)
    running = twin.id if twin and twin.state == "running" else None
    done = twin.id if twin and not running else None
    notices = [*_same_work_notice(twin, stands_in=bool(standing)), *_notices(plan)]
    groups = grouped_caveats(plan.tasks)
    of_tasks = [group.line for group in groups]
    of_tasks += [f"{task.id} is skipped: {' '.join(task.caveats)}" for task in plan.skipped_tasks[:MOST_SKIPPED]]
    shown = Preview(
        already_running=running,
        already_done=done,
        key=key,
        title=plan.title,
        runs=len(work),
        shared=plan.briefing.shared_runs,
        estimate_usd=plan.estimate_usd,
        likely_usd=plan.briefing.likely_usd,
        minutes=plan.briefing.minutes,
        historical_usd=plan.historical_usd,
        cap_usd=plan.cap_usd,
        rehearsal_advised=_has_untried_repository(service, plan),
        overshoot=_overshoot(plan),
        concurrency=runs_at_once(plan),
        run_minutes=max(map(plan.seconds_for, plan.own_runs), default=plan.run_seconds) / 60,
        providers=[_provider(plan, account) for account in plan.accounts],
        rate_bases=list(dict.fromkeys(spec.estimate.grounds for spec in plan.own_runs if spec.model)),
        caveats=[notice.text for notice in notices] + of_tasks,
        notices=notices,
        caveat_groups=groups,
        summary=_variant_lines(plan) + plan.briefing.summary,
        understood=request.model_dump(mode="json", exclude_defaults=True),
        tasks=[_task_row(task, plan.task_seconds.get(task.id, plan.run_seconds) / 60) for task in plan.tasks],
        skipped=[_task_row(task) for task in plan.skipped_tasks],
        planned=[
            PlannedRun(
                task=spec.task,
                label=spec.label,
                model=spec.model.model,
                effort=spec.model.effort,
                variant=spec.variant,
                estimate_usd=spec.estimate.usd,
                basis=spec.estimate.basis,
            )
            for spec in work
            if spec.model
        ],
        next_step="Show the user the estimate, cap, providers and caveats. "
        f'Only after their yes, start with key="{key}" and cap_usd={plan.cap_usd}.',
    )
    mode_named(plan.mode).extend_preview(plan, shown)
    return shown


def _variant_lines(plan: Plan) -> list[str]:
    names = dict.fromkeys(spec.variant for spec in plan.own_runs if spec.variant)
    return [f"The variant {name} {'; '.join(plan.variants[name].changes()) or 'changes nothing'}." for name in names]


def _has_untried_repository(service: Service, plan: Plan) -> bool:
    """Whether the plan prepares or tests a repository in which no batch has run."""
    new = {task.repo for task in plan.tasks if task.repo and (task.test or task.preparation.is_needed)}
    return bool(new.difference(*(batch.repos for batch in service.store.index.batches.values())))


def _task_row(task: Task, run_minutes: float | None = None) -> TaskRow:
    return TaskRow(
        id=task.id,
        title=task.title,
        thread=task.thread,
        turn=task.turn,
        repo=task.repo,
        commit=task.baseline.commit if task.baseline else None,
        readiness=task.readiness,
        fit_for_verdict=task.fit_for_verdict,
        caveats=task.caveats,
        setup=task.preparation.command or "; ".join(each.shown_command for each in task.preparation.installs) or None,
        setup_inferred=bool(task.preparation.installs),
        included_files=task.preparation.included_files,
        network=task.preparation.network,
        test=task.test,
        run_minutes=run_minutes,
    )


def _provider(plan: Plan, account: Account) -> Provider:
    models = [model.label for spec in plan.own_runs for model in spec.models if model.agent == account.agent]
    used = plan.allowance_used(account)
    return Provider(
        provider=account.provider,
        login=account.login,
        allowance_left=None if used is None else max(1 - used, 0),
        allowance_share=plan.briefing.allowance_shares.get(account.agent),
        credits=account.credits,
        models=list(dict.fromkeys(models)),
        receives=plan.briefing.receives,
    )


def _overshoot(plan: Plan) -> str:
    """Say by how much the bill can pass the cap."""
    prices = [plan.prices[model.model] for spec in plan.own_runs for model in spec.models]
    if not prices:
        return "No model is called."
    large, at_once = max(map(worst_request_usd, prices)), runs_at_once(plan)
    could = min(sum(1 for spec in plan.own_runs if spec.model and not spec.after), CONCURRENCY)
    return (
        f"The bill can pass the cap by one request. A large one (250,000 uncached tokens in, 5,000 out) costs up to "
        f"{dollars(large)}, so the worst case is {dollars(plan.cap_usd + large)}."
    ) + (f" This cap covers {counted(at_once, 'run')} at a time; a higher one is faster." if at_once < could else "")


def _same_work_notice(twin: BatchRecord | None, *, stands_in: bool) -> list[Notice]:
    if twin is None:
        return []
    if not stands_in:
        text = f"Batch {twin.id} was started for this same work, but ended {twin.state} with no result."
        return [Notice(code="tried_before", text=text, rank="minor")]
    if twin.state == "running":
        text = f"Batch {twin.id} is already making these runs, so starting this gives that batch."
        return [Notice(code="already_running", text=text, action=Action(argument="again"))]
    text = f"Batch {twin.id} was started for this same work, so starting this gives that batch and pays nothing."
    if twin.state == "complete":
        return [Notice(code="already_done", text=text, action=Action(argument="again"))]
    text += f" It ended {twin.state}: a retry pays only for what it left undone."
    return [Notice(code="already_done", text=text, action=Action(argument="retry", value=twin.id))]


def _notices(plan: Plan) -> Iterator[Notice]:
    yield from plan.briefing.caveats
    raise_it = Action(argument="cap_usd")
    if (first := next((spec.estimate_usd for spec in plan.own_runs if spec.model), 0)) > plan.cap_usd:
        text = f"The cap is below the estimate of the first run, {dollars(first)}, so nothing will start."
        yield Notice(code="cap_below_first_run", text=text, action=raise_it)
    elif plan.cap_usd < (plan.briefing.likely_usd or plan.estimate_usd):
        text = "The cap is below the estimate, so the batch will probably end before every run is made."
        yield Notice(code="cap_below_estimate", text=text, action=raise_it)
    for text in dict.fromkeys(_how_it_is_paid(plan, each) for each in plan.accounts if each.login == "subscription"):
        yield Notice(code="subscription", text=text, rank="minor")


def _how_it_is_paid(plan: Plan, account: Account) -> str:
    if account.credits and plan.allowance_used(account) is None:
        return (
            f"This plan pays with {account.credits} and reports no allowance, so only the cap limits the batch. "
            "These are API-equivalent figures."
        )
    spends = f"allowance, and beyond it {account.credits}" if account.credits else "allowance, not dollars"
    return (
        f"A subscription spends {spends}: these are API-equivalent figures. No run starts once "
        f"{plan.allowance_share:.0%} of the allowance is used, where the agent reports it."
    )
