"""Plan the blind reviews: the reviewer, their price, and what the preview says of them."""

from collections.abc import Iterable
from contextlib import suppress
from math import log2

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.models import ModelChoice
from thread_replay.records.notices import Action
from thread_replay.records.outcomes import known_reference
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.records.tokens import BYTES_PER_TOKEN, Tokens
from thread_replay.records.usage import Estimate, dollars
from thread_replay.records.wording import counted
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.outputs import BLIND_REVIEW, KNOWN_ANSWER

MIDDLING_OUTPUT_USD = 12  # for a million tokens
TYPICAL_PATCH_BYTES, MOST_READ_BYTES = 8_000, 200_000
FIXED_TOKENS = 10_000  # the agent's own prompt and tools, our instructions, replies and test output


async def choose_reviewer(request: ReplayRequest, planner: Planner, models: list[ModelChoice]) -> ModelChoice | None:
    """The reviewer that the request or the settings name, or else the default one. None means no review."""
    typed = planner.settings.reviewer if request.reviewer is None else request.reviewer
    if typed is None:
        return await default_reviewer(planner, models)
    if typed.strip().lower() == "none":
        return None
    try:
        return await planner.choose(typed)
    except Refusal as refusal:
        source = "reviewer" if request.reviewer is not None else f"reviewer set in {planner.caller.config_file}"
        cause = f"The {source} cannot be used. {refusal.cause}"
        raise Refusal(cause, f'{refusal.remedy} Or give the reviewer "none".') from refusal


async def default_reviewer(planner: Planner, models: list[ModelChoice]) -> ModelChoice | None:
    """The model nearest to a middling price that is known to be served and is no contender. None if there is none.

    Codex lists OpenAI's models whatever the provider. Another provider is sure to have only the configured model.
    """
    served, config = list[str](), planner.caller.codex_config()
    with suppress(Refusal):
        codex = await planner.agent(HOST_AGENT)
        listed = codex.account.login != "provider" and config.get("model_provider", "openai") == "openai"
        listed = listed and not config.get("openai_base_url")
        served += [model.name for model in codex.models if listed or model.name == config.get("model")]
    for agent in sorted({model.agent for model in models} - {HOST_AGENT}):
        with suppress(Refusal):
            served += [f"{agent}:{model.name}" for model in (await planner.agent(agent)).models]
    choices = []
    for name in served:
        with suppress(Refusal):  # it has no price
            choices.append(await planner.choose(name))

    def distance(choice: ModelChoice) -> float:
        return abs(log2(max(planner.price(choice).output, 0.01) / MIDDLING_OUTPUT_USD))

    return min((choice for choice in choices if not contends(choice, models)), key=distance, default=None)


def contends(reviewer: ModelChoice, models: Iterable[ModelChoice]) -> bool:
    """Whether the reviewer is one of `models`."""
    return any(map(reviewer.is_same_model, models))


def with_planted_pairs(runs: list[RunSpec], tasks: list[Task]) -> list[RunSpec]:
    """Add one known-answer pair after the last review of each task. All contenders share it."""
    last = {spec.task: spec.id for spec in runs if spec.role == "review"}
    first_work = {spec.task: spec.id for spec in reversed(runs) if spec.role == "work"}
    with_reference = {task.id for task in tasks if known_reference(task)}
    planned = []
    for spec in runs:
        planned.append(spec)
        if spec.id == last.get(spec.task):
            after = [] if spec.task in with_reference else [first_work[spec.task]]
            planned.append(RunSpec(kind=KNOWN_ANSWER, role="review", task=spec.task, model=spec.model, after=after))
    return planned


def describe_reviews(plan: Plan, reviewer: ModelChoice | None, *, was_chosen: bool) -> None:
    """Say in the preview who reviews and at what price. `was_chosen` means that the person decided on the reviewer."""
    reviews = [spec for spec in plan.own_runs if spec.role == "review"]
    if reviewer is None:
        tested = any(task.test for task in plan.tasks)
        effect = f"so {'only tests' if tested else 'nothing'} can detect a difference in quality."
        if was_chosen:
            plan.briefing.summary.append(f"Blind review is off, {effect}")
        else:
            cause = f"No model but the contenders is known to be served, and none may review itself, {effect}"
            remedy = "For a review, set `reviewer` to another model that you can run."
            plan.warn("no_reviewer", f"{cause} {remedy}", action=Action(argument="reviewer"))
        return
    if unknown := [f"“{task.title}”" for task in plan.tasks if task.reference and not known_reference(task)]:
        which = unknown[0] if len(unknown) == 1 else counted(len(unknown), "task")
        plan.warn("unknown_reference", f"{which}: The historical result is unknown, so nothing is reviewed against it.")
    if not reviews:
        kept = any(spec.role == "review" for spec in plan.runs)
        none = "There is no pair to review blind: that takes a reference, or a second model."
        plan.briefing.summary.append(f"The reviews by {reviewer.label} stand as they were made." if kept else none)
        return
    planted = [spec for spec in reviews if spec.kind != BLIND_REVIEW]
    known = counted(len(planted), "pair")
    audit = f" That includes {_price(planted)} for {known} with a known answer, to check it." if planted else ""
    plan.briefing.summary.append(
        f"Reviewer: {reviewer.label} judges {counted(len(reviews) - len(planted), 'pair')} blind, in both orders, for "
        f'about {_price(reviews)}.{audit} Set `reviewer` to another model, or to "none".'
    )
    reviewed = {run for spec in plan.runs if spec.role == "review" for run in spec.after}
    if contends(reviewer, (spec.model for spec in plan.work if spec.model and spec.id in reviewed)):
        text = f"The reviewer {reviewer.model} is also a contender, so its ballots on its own results support nothing."
        plan.warn("reviewer_contends", f"{text} Set `reviewer` to another model.", action=Action(argument="reviewer"))
    if any(task.reference and reviewer.name in task.reference.tokens for task in plan.tasks):
        plan.warn(
            "reviewer_wrote_history",
            f"The reviewer {reviewer.model} wrote some historical results, and may favour them.",
        )
    historical = ", the historical one included" * any(map(known_reference, plan.tasks))
    plan.briefing.receives += (
        f"; the provider of the reviewer ({reviewer.model}) also gets both patches of each pair{historical}, "
        "with their replies and test output"
    )


def _price(runs: list[RunSpec]) -> str:
    return dollars(sum(spec.estimate.usd for spec in runs))


def estimate_review(found: Rewound, reviewer: ModelChoice, planner: Planner) -> Estimate:
    """The price of a review: in each order it reads the evidence, looks into the project once, and answers."""
    task, reference = found.task, known_reference(found.task)
    patch = (reference.patch_path.stat().st_size if reference.patch_path else 0) if reference else TYPICAL_PATCH_BYTES
    said = sum(len(prompt.text) for prompt in task.prompts) + sum(len(e.prompt + e.reply) for e in task.context)
    evidence = FIXED_TOKENS + min(2 * patch + said, MOST_READ_BYTES) // BYTES_PER_TOKEN
    order = [Tokens(input=evidence, output=400), Tokens(input=2_000, cache_read=evidence, output=800)]
    whose = "two reviews of patches of about this size"
    estimate = from_usage(order * 2, reviewer, planner.price(reviewer), planner.rates, whose=whose, kind=BLIND_REVIEW)
    return estimate if estimate.basis == "measured" else estimate.model_copy(update={"basis": "default"})
