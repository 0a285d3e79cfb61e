"""Plan how follow-ups are treated: the simulated user, its price, and the mode that suits the chosen threads."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import FollowUpAdvice, Plan, Simulator
from thread_replay.records.tasks import FollowUps
from thread_replay.records.tokens import BYTES_PER_TOKEN, Tokens
from thread_replay.records.usage import Estimate, dollars
from thread_replay.records.wording import counted
from thread_replay.replay.follow_ups.conversation import MOST_ANSWERS
from thread_replay.replay.follow_ups.simulator import LONGEST_EXHIBIT
from thread_replay.replay.sources import estimate_trial
from thread_replay.rewind.prompts.follow_ups import Outlook
from thread_replay.rewind.prompts.plans import GIVEN_THE_PLAN
from thread_replay.rewind.tasks import Rewound

FIXED_TOKENS = 11_000  # the agent's own prompt and tools, our instructions, and the contender's lines
REPLY_TOKENS = 400


async def choose_simulator(request: ReplayRequest, planner: Planner, models: list[ModelChoice]) -> ModelChoice | None:
    """The simulated user's model: the named one, or else the cheapest contender. None unless it is needed."""
    if request.follow_ups not in (None, "verbatim") and (request.prompt or request.commits):
        raise Refusal("Only threads have follow-ups.", "Leave out `follow_ups`.")
    if request.follow_ups != "adapted":
        if request.simulator is not None:
            raise Refusal("`simulator` is used only by adapted follow-ups.", 'Set `follow_ups` to "adapted".')
        return None
    if request.simulator is None:
        return _cheapest(models, planner)
    try:
        return await planner.choose(request.simulator)
    except Refusal as refusal:
        raise Refusal(f"The simulator cannot be used. {refusal.cause}", refusal.remedy) from refusal


def _cheapest(models: Sequence[ModelChoice], planner: Planner) -> ModelChoice:
    """The model with the cheapest input, at its lowest effort, whatever their order.

    A contender is sure to be served, and brings in no other provider.
    """
    by_effort = sorted(models, key=lambda model: (model.effort != "low", model.effort != "medium", model.label))
    return min(by_effort, key=lambda model: planner.price(model).input)


async def as_in_earlier_batch(
    request: ReplayRequest, follow_ups: FollowUps, simulator: ModelChoice | None, planner: Planner
) -> ReplayRequest:
    """Give an extension its batch's way with follow-ups, and refuse another, or results would not compare."""
    other_simulator = request.simulator is not None and await planner.choose(request.simulator) != simulator
    if request.follow_ups not in (None, follow_ups) or other_simulator:
        how = f"{follow_ups}, with the simulator {simulator.label}" if simulator else follow_ups
        cause = f"That batch's follow-ups are {how}, and an extension keeps that."
        raise Refusal(cause, "Leave out `follow_ups` and `simulator`, or preview a new batch.")
    return request.model_copy(update={"follow_ups": follow_ups})


def plan_simulator(prompt_sizes: Sequence[int], model: ModelChoice, planner: Planner) -> Simulator:
    """Price a run's simulated user: one move for each follow-up, and one for a question from the agent."""
    said = sum(min(size, LONGEST_EXHIBIT) for size in prompt_sizes) // BYTES_PER_TOKEN
    turns = range(1, len(prompt_sizes) + 1)
    usage = [Tokens(input=FIXED_TOKENS + said + REPLY_TOKENS * turn, output=REPLY_TOKENS) for turn in turns]
    whose = "a simulated user's decision after each turn"
    return Simulator(model=model, estimate=from_usage(usage, model, planner.price(model), {}, whose=whose))


def describe_follow_ups(plan: Plan, found: Sequence[Rewound], chosen: FollowUps, planner: Planner) -> None:
    """Say in the preview how follow-ups are treated, and whether another way would suit these threads better."""
    plan.briefing.summary += _summary(plan)
    if kept_out := sum(task.is_kept_out for task in plan.tasks):
        plan.warn(
            "unfit_tasks",
            f"{kept_out} of {counted(len(plan.tasks), 'task')} cannot be replayed fairly, and will stay out of the "
            "verdict. Leave those out, or you pay for their runs all the same.",
        )
    if any(task.context or any(prompt.attachment for prompt in task.prompts) for task in plan.tasks):
        plan.briefing.receives += "; also the conversation so far, and what the old agent read from outside"
    if any(spec.simulator for spec in plan.own_runs):
        plan.briefing.receives += (
            "; the provider of the simulator gets the prompts, and each run's replies and added lines"
        )
    outlooks = [each.outlook for each in found if each.outlook]
    if plan.builds_on or not any(outlook.turns["verbatim"] > 1 for outlook in outlooks):
        return
    proposed, reason = _proposal(outlooks)
    estimates = {mode: _estimate(plan, found, mode, chosen, planner) for mode in get_args(FollowUps)}
    plan.briefing.follow_ups = FollowUpAdvice(chosen=chosen, proposed=proposed, reason=reason, estimates_usd=estimates)
    if chosen == "verbatim" != proposed:
        plan.warn(
            "other_follow_ups",
            f'Consider `follow_ups` "{proposed}", for about {dollars(estimates[proposed])}. {reason}',
        )


def _summary(plan: Plan) -> Iterator[str]:
    if simulators := [spec.simulator for spec in plan.own_runs if spec.simulator]:
        yield (
            f"Simulated user: {simulators[0].model.label} sends, rewords or skips each follow-up, and answers at most "
            f"{MOST_ANSWERS} questions a run, for about {dollars(sum(each.estimate.usd for each in simulators))}. "
            "That is inside the cap, and in no model's cost."
        )
    if planned := sum(check.code == "given_the_plan" for task in plan.tasks for check in task.checks):
        yield f"Opening with a plan from plan mode: {counted(planned, 'task')}. {GIVEN_THE_PLAN}"


def _proposal(outlooks: Sequence[Outlook]) -> tuple[FollowUps, str]:
    leaning = [outlook for outlook in outlooks if outlook.leans_on_old_replies]
    if not leaning:
        return "verbatim", "No follow-up seems to depend on the old agent's replies."
    problem = f"Follow-ups seem to depend on the old agent's replies in {counted(len(leaning), 'thread')}"
    if all(outlook.opening_is_enough for outlook in outlooks):
        return "first", f"{problem}, and the opening requests hold most of the work."
    return "adapted", f"{problem}, and much of the work comes after the opening request."


def _estimate(plan: Plan, found: Sequence[Rewound], mode: FollowUps, chosen: FollowUps, planner: Planner) -> float:
    """What the plan would cost with follow-ups treated as `mode`. Reviews are taken to cost the same."""
    if mode == chosen:
        return plan.estimate_usd
    by_id, usd = {each.task.id: each for each in found}, 0.0
    simulator = _cheapest([spec.model for spec in plan.work if spec.model], planner)
    for spec in plan.own_runs:
        outlook, estimate = by_id[spec.task].outlook, spec.estimate
        helper = Estimate()
        if spec.role == "work" and spec.model and outlook:
            estimate = estimate_trial(replace(by_id[spec.task], usage=outlook.usage[mode]), spec.model, planner)
            if mode == "adapted":
                helper = plan_simulator(outlook.prompt_sizes[: outlook.turns[mode]], simulator, planner).estimate
        usd += estimate.usd + helper.usd
    return usd
