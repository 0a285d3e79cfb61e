"""What makes two plans the same work, what a key covers beyond that, and when one run can stand in for another.

Plans are compared by facts: digests, each under the name that a person would use for the thing. A key covers the work
and its terms. Two plans with the same work would pay for the same thing, whatever their terms, caps and order. Runs are
compared by their purpose, which holds across batches: a trial, or an assessment of trials.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from thread_replay.records.base import digest
from thread_replay.records.models import Contender
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task

Facts = dict[tuple[str, str], str]
"""By the id of the task that each is about, or "" for the whole plan, and by name."""
FIRST_DRAWN = 8


def work_digest(plan: Plan) -> str:
    """A digest of a plan's work. Drawn tasks are run in order, as far as needed, so the first few stand for all."""
    if plan.recent_spend and plan.recent_spend.sampled and not plan.builds_on:
        first = {task.id: task for task in plan.tasks[:FIRST_DRAWN]}
        plan = plan.model_copy(update={"tasks": [*first.values()], "runs": [s for s in plan.runs if s.task in first]})
    return digest(sorted(_work_facts(plan).items()))


def changes(before: Plan, after: Plan) -> list[str]:
    """All that a key covers and that differs between two plans, in words. A task goes by its title."""
    old, new = (_work_facts(plan) | _terms(plan) for plan in (before, after))
    titles = {task.id: task.title for task in (*after.tasks, *before.tasks)}
    moved = defaultdict(list)
    for task, name in old | new:
        if old.get((task, name)) != new.get((task, name)):
            moved[task].append(name)
    return moved.pop("", []) + [f"{', '.join(names)} of “{titles[task]}”" for task, names in moved.items()]


def task_facts(task: Task) -> Facts:
    """What a run of a task is asked, given and measured against. Patches and images are named by their hashes."""
    baseline, reference, preparation = task.baseline, task.reference, task.preparation
    start = baseline and (task.repo, baseline.commit, baseline.patch_path and baseline.patch_path.name)
    end = reference and (reference.patch_path and reference.patch_path.name, reference.reply)
    prompts = [(prompt.text, [image.name for image in prompt.images]) for prompt in task.prompts]
    facts = {
        "prompts": (prompts, task.context),
        "baseline": start,
        "reference": end,
        "included files": (preparation.included_files, preparation.included_stamp),
        "decrypted files": baseline and baseline.decrypted,
        "network": preparation.network,
    }
    return _digested(task.id, {f"the {name}": value for name, value in facts.items()})


def _work_facts(plan: Plan) -> Facts:
    # The reviewer is checked on whichever tasks come first, so a review's task is left out.
    runs = [
        (spec.kind, spec.role != "review" and (spec.task, spec.details), spec.contender, spec.models)
        for spec in plan.runs
    ]
    facts: dict[str, object] = {
        "the runs": (plan.mode, sorted(map(digest, runs))),
        "the earlier batch": plan.builds_on,
        **{f"the variant {name}": variant for name, variant in plan.variants.items()},
        **plan.sources,
    }
    if plan.builds_on and plan.builds_on.kind == "rescore":  # it has little to tell it apart by, but its options
        facts["the scoring"] = plan.details
    found = _digested("", facts)
    for task in plan.tasks:
        found |= task_facts(task) | _digested(task.id, {"the commands": (task.preparation.command, task.test)})
    return found


def _terms(plan: Plan) -> Facts:
    """What else decides how the work is done and what it costs."""
    terms: dict[str, object] = {
        "the providers": [(account.provider, account.login) for account in plan.accounts],
        "the order of the runs": [(spec.kind, spec.task, spec.contender, spec.details) for spec in plan.runs],
        "the options": plan.details,
        "the limits": (plan.run_seconds, plan.task_seconds, plan.allowance_share),
        "the runs that are taken over": plan.inherited,
        **{f"the price of {model}": price for model, price in plan.prices.items()},
    }
    return _digested("", terms) | {(task.id, "the setup"): digest(task.preparation) for task in plan.tasks}


def _digested(task: str, values: Mapping[str, object]) -> Facts:
    return {(task, name): digest(value) for name, value in values.items()}


class Trial(NamedTuple):
    """One contender on one task. A work run makes it."""

    contender: Contender | None
    """None for work that calls no model."""
    task: str
    repeat: int
    """From 1."""


class Assessment(NamedTuple):
    """What a test run or a review is for."""

    kind: str
    task: str
    trials: tuple[Trial, ...]
    method: str | None
    """The test command, or the reviewer."""


def trials_of(runs: Iterable[RunSpec]) -> dict[str, Trial]:
    """The trial of each work run, by run id. Repeats are numbered in the order of the runs."""
    seen, trials = Counter[tuple[Contender | None, str]](), {}
    for spec in runs:
        if spec.role == "work":
            seen[spec.contender, spec.task] += 1
            trials[spec.id] = Trial(spec.contender, spec.task, seen[spec.contender, spec.task])
    return trials


def purposes_of(runs: Sequence[RunSpec], tasks: Iterable[Task]) -> dict[str, Trial | Assessment]:
    """The purpose of each run, by its id. Two runs with the same purpose can stand in for each other."""
    trials, commands = trials_of(runs), {task.id: task.test for task in tasks}

    def assessment(spec: RunSpec) -> Assessment:
        about = tuple(trials[run] for run in spec.after if run in trials)
        return Assessment(spec.kind, spec.task, about, spec.model.label if spec.model else commands[spec.task])

    return {spec.id: trials.get(spec.id) or assessment(spec) for spec in runs}
