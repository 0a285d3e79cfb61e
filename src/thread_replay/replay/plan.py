"""Plan a replay: price what its design needs, and say what to know before approving it."""

from collections import Counter
from contextlib import suppress

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import Preview, ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.history.spending import spending
from thread_replay.planning.missing import Wanted, earlier_batch, plan_missing
from thread_replay.planning.mode import Judges
from thread_replay.planning.planner import Planner
from thread_replay.records.agents import agent_and_name
from thread_replay.records.models import ModelChoice
from thread_replay.records.outcomes import known_reference
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.usage import Estimate
from thread_replay.records.wording import counted
from thread_replay.replay.decide.design import decision_design
from thread_replay.replay.decide.lineup import at_effort
from thread_replay.replay.decide.terms import set_terms
from thread_replay.replay.design import Design, Options, extended_design, new_design
from thread_replay.replay.follow_ups.planning import describe_follow_ups, plan_simulator
from thread_replay.replay.forecast import allowance_shares, likely_minutes, likely_usd
from thread_replay.replay.recent_spend import recent_spend
from thread_replay.replay.reviews import default_reviewer, describe_reviews, estimate_review
from thread_replay.replay.sources import describe_skipped, estimate_trial, renew, untested_caveats
from thread_replay.replay.variants.planning import describe_variants, resolve_variants
from thread_replay.storage.batch import Batch
from thread_replay.verdict.forecasts import fewest_tasks, likely_tasks


async def plan(request: ReplayRequest, planner: Planner) -> Plan:
    """Design the experiment, list its runs, price those that no earlier batch holds, and word the preview."""
    earlier = None if request.extend is None else await earlier_batch(request.extend, planner)
    design = await _design(request, earlier, planner)
    found, options = {each.task.id: each for each in design.found}, design.options
    variants = await resolve_variants(request, earlier.plan.variants if earlier else {}, design.tasks, planner)
    await to_thread.run_sync(planner.catalog.refresh, planner.prices)
    if options.stops_early:
        order = await _cheapest_first(design, planner)
        design.contenders.sort(key=lambda each: order.index(each.label))
    if not options.sampling:
        options.usual = await _usual(design, planner)
    await _note_for_the_verdict(design, planner)

    runs = design.runs()
    for spec in runs:
        if options.simulator and spec.role == "work":
            sizes = [len(prompt.text) for prompt in found[spec.task].task.prompts]
            spec.simulator = plan_simulator(sizes, options.simulator, planner)

    def estimate(spec: RunSpec) -> Estimate:
        priced = estimate_trial if spec.role == "work" else estimate_review
        return priced(found[spec.task], spec.model, planner) if spec.model else Estimate()

    wanted = Wanted("replay", _title(design), design.tasks, runs, estimate, renew, variants)
    planned = await plan_missing(wanted, earlier, request, planner)
    planned.details, planned.skipped_tasks = options.model_dump(mode="json"), design.blocked
    planned.recent_spend = design.scope or recent_spend(planner.catalog.entries(), design.tasks)

    await to_thread.run_sync(describe_variants, planned, variants, planner.caller)
    await _describe(planned, design, request, planner)
    if options.sampling:
        await to_thread.run_sync(set_terms, planned, design, request, planner)
    planned.briefing.minutes = likely_minutes(planned)
    planned.briefing.allowance_shares = allowance_shares(planned, planner.catalog.entries())
    return planned


def judges(plan: Plan) -> Judges:
    """The runs in which a model judges the work, and does not do it."""
    return {
        "the reviewer": [spec for spec in plan.own_runs if spec.role == "review"],
        "the simulated user": [spec.as_simulator() for spec in plan.own_runs if spec.simulator],
    }


def extend_preview(plan: Plan, preview: Preview) -> None:
    """Fill the fields of a preview that only a replay has."""
    estimates = (sum(spec.estimate.usd for spec in specs) for specs in judges(plan).values())
    preview.review_estimate_usd, preview.simulator_estimate_usd = estimates
    preview.follow_ups, preview.control = plan.briefing.follow_ups, Options.of(plan).control
    if (scope := plan.recent_spend) and scope.share is not None:
        preview.covers = round(scope.share, 4)
    if any(spec.role == "rehearsal" for spec in plan.runs):  # it does so by itself
        preview.rehearsal_advised = False


async def _design(request: ReplayRequest, earlier: Batch | None, planner: Planner) -> Design:
    if request.decide:
        return await decision_design(request, earlier, planner)
    return await (extended_design(request, earlier, planner) if earlier else new_design(request, planner))


async def _describe(plan: Plan, design: Design, request: ReplayRequest, planner: Planner) -> None:
    """Say in the preview what else to know before approving."""
    summary, options = plan.briefing.summary, design.options
    describe_skipped(plan)
    if request.prompt and (start := plan.tasks[-1].baseline):
        summary.append(f"Every model starts from commit {str(start.commit)[:12]} of {plan.tasks[-1].repo}.")
    summary.append("Replays use the standard service tier at its prices, never a fast or priority one.")
    plan.briefing.caveats += untested_caveats(design.untested)
    describe_follow_ups(plan, design.found, options.follow_ups, planner)
    was_chosen = bool(plan.builds_on) or request.reviewer is not None or planner.settings.reviewer is not None
    describe_reviews(plan, options.reviewer, was_chosen=was_chosen)
    if not options.sampling:
        summary += [_tasks_needed(design)] if any(spec.role != "work" for spec in plan.runs) else []
        summary += await _control_advice(design, planner)
    if options.stops_early:
        plan.briefing.likely_usd = likely_usd(plan)
        order = ", ".join(each.label for each in design.challengers)
        summary.insert(0, f"Cheapest first ({order}). It stops once it knows.")


async def _note_for_the_verdict(design: Design, planner: Planner) -> None:
    """Keep what the verdict will need and cannot look up: history's prices, and a reviewer to fall back on."""
    options = design.options
    held = {model for task in design.tasks if task.reference for model in task.reference.tokens}
    today = {model: price for model in sorted(held) if (price := planner.prices.get(model))}
    options.historical_prices = today | options.historical_prices
    taken = [each.model for each in design.contenders] + ([options.reviewer] if options.reviewer else [])
    other = await default_reviewer(planner, taken)
    options.other_reviewer = other.label if other else None


def _tasks_needed(design: Design) -> str:
    """Say how many tasks a recommendation takes, beside how many there are."""
    margin, tasks = design.options.margin, sum(not task.is_kept_out for task in design.tasks)
    models = max(len(design.contenders) - bool(design.options.usual), 1)
    fewest, likely = fewest_tasks(margin, models), likely_tasks(margin, models)
    needs = f"A model that always ties is shown to be within your {100 * margin:g}% margin on {fewest} tasks"
    needs += f", and an equal one, which wins some and loses some, on about {likely}."
    few = f" With {counted(tasks, 'task')}, expect costs and examples, and no recommendation to switch."
    return needs + few if tasks < fewest else needs


async def _cheapest_first(design: Design, planner: Planner) -> list[str]:
    """The contenders' labels, sorted by their estimates and then by effort."""
    if planner.previewed:  # estimates move as other batches end
        return list(dict.fromkeys(spec.contender.label for spec in planner.previewed.work if spec.contender))
    if not any(map(known_reference, design.tasks)):
        raise Refusal("cheapest_first needs past work to set each model against.", "Leave out `strategy`.")
    if len(design.contenders) > 1 and len({each.model for each in design.contenders}) == 1:
        raise Refusal("Variants are compared with each other, so all of them must run.", "Leave out `strategy`.")
    if any(each.model.harbor_agent for each in design.contenders):
        raise Refusal("Harbor's trials were all made already, so none can be saved.", "Leave out `strategy`.")
    costs = {}
    for each in design.contenders:
        usd = sum(estimate_trial(found, each.model, planner).usd for found in design.found)
        costs[each.label] = usd, (await planner.efforts(each.model)).index(each.model.effort)
    return sorted(costs, key=costs.__getitem__)


async def _usual(design: Design, planner: Planner) -> list[str]:
    """The labels of the contenders that did these threads historically, at the effort that they had."""
    labels = []
    for model in {each.model for each in design.contenders}:
        if (local := model.local) and any(found.original_model == local.model for found in design.found):
            with suppress(Refusal):
                labels += [model.label] if local == await _as_used(local.model, design, planner) else []
    return sorted(labels)


async def _as_used(model: str, design: Design, planner: Planner) -> ModelChoice:
    """A model at the effort that did most of these threads or, where they do not say, at the effort that is set."""
    threads = {task.thread for task in design.tasks}
    spent = spending([entry for entry in planner.catalog.entries() if entry.id in threads], None).by_model
    recorded = next((each.effort for each in spent if each.model == model), None)
    return await at_effort(model, recorded or AGENTS[agent_and_name(model)[0]].settings.effort(planner.caller), planner)


async def _control_advice(design: Design, planner: Planner) -> list[str]:
    """Say that the model which did most of the threads is the control, or suggest adding it."""
    why, total = "a fresh run of the same model shows how much of a difference is noise", len(design.found)
    plain = [each.model.local for each in design.contenders if not each.variant]
    for original, count in Counter(each.original_model for each in design.found if each.original_model).most_common():
        held = "this work" if count == total else f"{count} of these {total} tasks"
        with suppress(Refusal):
            if (used := await _as_used(original, design, planner)) in plain:
                return [f"{used.label} did {held} originally, so it is the control: {why}."]
            return [f"Consider adding {used.label} as a control. It did {held} originally, and {why}."]
    return []


def _title(design: Design) -> str:
    tasks = design.tasks
    threads = {task.thread for task in tasks}
    if design.options.sampling:
        models = ", ".join(each.label for each in design.challengers)
        return f"Decide on {models}, with up to {counted(len(tasks), 'turn')}"
    if any(task.turn for task in tasks):
        what = counted(len(tasks), "turn" if all(task.turn for task in tasks) else "task")
    elif threads != {None}:
        what = counted(len(tasks), "thread" if len(threads - {None}) == len(tasks) else "chunk")
    else:
        what = counted(len(tasks), "commit") if len(tasks) > 1 or tasks[0].reference else f"“{tasks[0].title}”"
    repeats = f", {design.repeats} times each" if design.repeats > 1 else ""
    return f"{what} on {', '.join(each.label for each in design.contenders)}{repeats}"
