"""Plan the blind reviews: the reviewer, their price, and what the preview says of them."""

from contextlib import suppress
from itertools import cycle, product
from math import log2

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, counted
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Estimate, Tokens, dollars
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.evidence import PLANTED
from thread_replay.scoring.judge.audit import pairs_to_plant
from thread_replay.scoring.judge.review_prompt import LONGEST_INLINE
from thread_replay.scoring.versions import known_reference

MIDDLING_OUTPUT_USD = 12  # for a million tokens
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
    """The model nearest to a middling price, among those that the user's provider is known to serve.

    Codex lists OpenAI's models whatever the provider. Another is sure to have only the configured model and
    the contenders.
    """
    served, config = sorted(model.model for model in models), planner.caller.codex_config()
    with suppress(Refusal):
        codex = await planner.agent("codex")
        listed = codex.account.login != "provider" and config.get("model_provider", "openai") == "openai"
        listed = listed and not config.get("openai_base_url")
        served += [model.name for model in codex.models if listed or model.name == config.get("model")]
    choices = []
    for name in dict.fromkeys(served):
        with suppress(Refusal):  # it has no price
            choices.append(await planner.choose(name))

    def distance(choice: ModelChoice) -> float:
        """A contender may favour itself, so it must be nearer by a factor of two."""
        contends = any(choice.model == model.model for model in models)
        return abs(log2(max(planner.price(choice).output, 0.01) / MIDDLING_OUTPUT_USD)) + contends

    return min(choices or models, key=distance)


def with_planted_pairs(runs: list[RunSpec], tasks: list[Task]) -> list[RunSpec]:
    """`runs`, with the audit's pairs after the runs of the first suitable tasks, where a cap is last to cut."""
    reviews = [spec for spec in runs if spec.role == "review"]
    reviewed = {spec.task for spec in reviews}
    material = sorted((task for task in tasks if task.id in reviewed), key=_unsuitability)
    count = pairs_to_plant(len({task.thread or task.id for task in material}))
    good = [task for task in material if _unsuitability(task)[0] == _unsuitability(material[0])[0]]
    if len(good) >= count:
        places = list(zip(good[:count], cycle(PLANTED)))
    else:
        places = list(product(material[: count // 2], PLANTED))
    planned = list(runs)
    for task, kind in places:
        own = [spec for spec in planned if spec.task == task.id]
        after = [] if known_reference(task) else [own[0].id]
        pair = RunSpec(kind=kind, role="review", task=task.id, model=reviews[0].model, after=after)
        planned.insert(planned.index(own[-1]) + 1, pair)
    return planned


def _unsuitability(task: Task) -> tuple[int, bool]:
    """A reference's patch makes the clearest pair, then its reply, then a result. A long patch costs more to read."""
    reference = known_reference(task)
    patch = reference.patch_path if reference and reference.files else None
    unclear = 3 if task.is_kept_out else 0 if patch else 1 if reference else 2
    return unclear, bool(patch and patch.stat().st_size > LONGEST_INLINE // 2)


def describe_reviews(plan: Plan, reviewer: ModelChoice | None) -> None:
    reviews = [spec for spec in plan.own_runs if spec.role == "review"]
    if reviewer is None:
        tested = any(task.test for task in plan.tasks)
        plan.briefing.summary.append(
            f"Blind review is off, so {'only tests' if tested else 'nothing'} can detect a difference in quality."
        )
        return
    if unknown := [task.id for task in plan.tasks if task.reference and not known_reference(task)]:
        which = unknown[0] if len(unknown) == 1 else counted(len(unknown), "task")
        plan.warn("unknown_reference", f"{which}: The historical result is unknown, so nothing is reviewed against it.")
    if not reviews:
        kept = any(spec.role == "review" for spec in plan.runs)
        none = "There is no pair to review blind: that takes a reference, or a second model."
        plan.briefing.summary.append(f"The reviews by {reviewer.label} stand as they were made." if kept else none)
        return
    planted = [spec for spec in reviews if spec.kind in PLANTED]
    audit = f" That includes {_price(planted)} for {len(planted)} planted pairs, which check it." * bool(planted)
    plan.briefing.summary.append(
        f"Reviewer: {reviewer.label} judges {counted(len(reviews) - len(planted), 'pair')} blind, in both orders, for "
        f'about {_price(reviews)}.{audit} Set `reviewer` to another model, or to "none".'
    )
    if any(spec.model and spec.model.model == reviewer.model for spec in plan.work):
        plan.warn(
            "reviewer_contends", f"The reviewer {reviewer.model} is also a contender, and may favour its own style."
        )
    if any(task.reference and reviewer.name in task.reference.tokens for task in plan.tasks):
        plan.warn(
            "reviewer_wrote_history",
            f"The reviewer {reviewer.model} wrote some historical results, and may favour them.",
        )
    historical = ", the historical one included" * any(map(known_reference, plan.tasks))
    plan.briefing.receives += (
        f"; the provider of the reviewer ({reviewer.model}) also gets both patches of each pair{historical}, "
        "with their last replies and test output"
    )


def _price(runs: list[RunSpec]) -> str:
    return dollars(sum(spec.estimate.usd for spec in runs))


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
