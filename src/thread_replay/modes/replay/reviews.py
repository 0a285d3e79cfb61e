"""Plan the blind reviews: the reviewer, their price, and what the preview says of them."""

from contextlib import suppress

from thread_replay.api.previews import ReplayRequest
from thread_replay.costs.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.modes.planner import Planner, counted
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan
from thread_replay.records.usage import Estimate, Tokens, dollars
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.versions import known_reference

BYTES_PER_TOKEN = 4
TYPICAL_PATCH_BYTES, MOST_READ_BYTES = 8_000, 200_000
FIXED_TOKENS = 10_000  # the agent's own prompt and tools, our instructions, replies and test output


async def choose_reviewer(request: ReplayRequest, planner: Planner, models: list[ModelChoice]) -> ModelChoice | None:
    typed = planner.settings.reviewer if request.reviewer is None else request.reviewer
    if typed is None:
        return await _default_reviewer(planner, models)
    if typed.strip().lower() == "none":
        return None
    try:
        return await planner.choose(typed)
    except Refusal as refusal:
        source = "reviewer" if request.reviewer is not None else f"reviewer set in {planner.caller.config_file}"
        cause = f"The {source} cannot be used. {refusal.cause}"
        raise Refusal(cause, f'{refusal.remedy} Or give the reviewer "none".') from refusal


async def _default_reviewer(planner: Planner, models: list[ModelChoice]) -> ModelChoice:
    """Without Codex, the dearest contender."""
    with suppress(Refusal):
        return await planner.choose((await planner.default_model()).name)
    return max(models, key=lambda model: planner.price(model).output)


def describe_reviews(plan: Plan, reviewer: ModelChoice | None) -> None:
    reviews = [spec for spec in plan.own_runs if spec.role == "review"]
    if reviewer is None:
        tested = any(task.test for task in plan.tasks)
        plan.summary.append(
            f"Blind review is off, so {'only tests' if tested else 'nothing'} can detect a difference in quality."
        )
        return
    if unknown := [task.id for task in plan.tasks if task.reference and not known_reference(task)]:
        which = unknown[0] if len(unknown) == 1 else counted(len(unknown), "task")
        plan.caveats.append(f"{which}: The historical result is unknown, so nothing is reviewed against it.")
    if not reviews:
        kept = any(spec.role == "review" for spec in plan.runs)
        none = "There is no pair to review blind: that takes a reference, or a second model."
        plan.summary.append(f"The reviews by {reviewer.label} stand as they were made." if kept else none)
        return
    plan.summary.append(
        f"Reviewer: {reviewer.label} judges {counted(len(reviews), 'pair')} blind, in both orders, for about "
        f'{dollars(sum(spec.estimate.usd for spec in reviews))}. Set `reviewer` to another model, or to "none".'
    )
    if any(spec.model and spec.model.model == reviewer.model for spec in plan.work):
        plan.caveats.append(f"The reviewer {reviewer.model} is also a contender, and may favour its own style.")
    if any(task.reference and reviewer.name in task.reference.tokens for task in plan.tasks):
        plan.caveats.append(f"The reviewer {reviewer.model} wrote some historical results, and may favour them.")
    historical = ", the historical one included" * any(map(known_reference, plan.tasks))
    plan.receives += (
        f"; the provider of the reviewer ({reviewer.model}) also gets both patches of each pair{historical}, "
        "with their last replies and test output"
    )


def estimate_review(found: Rewound, reviewer: ModelChoice, planner: Planner) -> Estimate:
    """In each order the reviewer reads the evidence, looks into the project once, and answers."""
    task, reference = found.task, known_reference(found.task)
    patch = (reference.patch_path.stat().st_size if reference.patch_path else 0) if reference else TYPICAL_PATCH_BYTES
    said = sum(len(prompt.text) for prompt in task.prompts) + sum(len(e.prompt + e.reply) for e in task.context)
    evidence = FIXED_TOKENS + min(2 * patch + said, MOST_READ_BYTES) // BYTES_PER_TOKEN
    order = [Tokens(input=evidence, output=400), Tokens(input=2_000, cache_read=evidence, output=800)]
    whose = "two reviews of patches of about this size"
    estimate = from_usage(order * 2, reviewer, planner.price(reviewer), planner.rates, whose=whose, kind="blind_review")
    return estimate if estimate.basis == "measured" else estimate.model_copy(update={"basis": "default"})
