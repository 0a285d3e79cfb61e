"""Plan a replay task by task: its runs on each model, then their tests, then their reviews."""

from collections import Counter
from contextlib import suppress

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.modes.planner import Planner, counted, refuse_too_many
from thread_replay.modes.replay.reviews import choose_reviewer, describe_reviews, reviews_of
from thread_replay.modes.replay.sources import estimate, find_tasks
from thread_replay.modes.replay.testing import choose_tests, tests_of, untested_caveats
from thread_replay.records.base import new_id
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.statistics import detectable


async def plan(request: ReplayRequest, planner: Planner) -> Plan:
    refuse_too_many(len(request.threads) * len(request.models) * request.repeats)  # before the slow part
    models = await planner.choose_all(request.models)
    reviewer = await choose_reviewer(request, planner, models)
    found = await find_tasks(request, planner)
    blocked = [each.task for each in found if each.task.readiness == "blocked"]
    found = [each for each in found if each.task.readiness != "blocked"]
    if blocked and not (request.skip_blocked and found):
        raise _refusal(blocked, others=bool(found))
    untested = await to_thread.run_sync(choose_tests, found, request, planner)
    tasks = [each.task for each in found]
    runs = [spec for each in found for spec in _runs(each, models, reviewer, request.repeats, planner)]
    planned = planner.plan("replay", _title(request, tasks, models), request, tasks, runs)
    planned.skipped_tasks = blocked
    planned.details["margin"] = request.margin or planner.settings.margin
    if request.prompt and (start := tasks[0].baseline):
        planned.summary.append(f"Every model starts from commit {str(start.commit)[:12]} of {tasks[0].repo}.")
    planned.caveats += untested_caveats(untested)
    describe_reviews(planned, reviewer)
    if any(spec.role != "work" for spec in runs):
        planned.summary.append(detectable(len({task.thread or task.id for task in tasks}), len(models)))
    planned.summary += await _control_advice(found, models, planner)
    return planned


def _runs(
    found: Rewound, models: list[ModelChoice], reviewer: ModelChoice | None, repeats: int, planner: Planner
) -> list[RunSpec]:
    task, runs = found.task, []
    once = [
        RunSpec(
            kind="task",
            task=task.id,
            model=model,
            estimate=estimate(found, model, planner),
            details={"control": model.model == found.original_model},
        )
        for model in models
    ]
    for _ in range(repeats):
        work = [spec.model_copy(update={"id": new_id()}) for spec in once]
        tests = [tests_of(spec) for spec in work] if task.test else []
        runs += [*work, *tests, *(reviews_of(task, work, tests, reviewer, planner) if reviewer else [])]
    return runs


async def _control_advice(found: list[Rewound], models: list[ModelChoice], planner: Planner) -> list[str]:
    """About the model that held most of the threads, among those that can still be run."""
    why = "a fresh run of the same model shows how much of a difference is noise"
    for original, count in Counter(each.original_model for each in found if each.original_model).most_common():
        held = "this work" if count == len(found) else f"{count} of these {len(found)} tasks"
        if any(model.model == original for model in models):
            return [f"{original} did {held} originally, so it is the control: {why}."]
        with suppress(Refusal):
            await planner.choose(original)
            return [f"Consider adding {original} as a control. It did {held} originally, and {why}."]
    return []


def _title(request: ReplayRequest, tasks: list[Task], models: list[ModelChoice]) -> str:
    noun = "commit" if request.commits else "chunk" if request.split_after else "thread"
    what = f"“{tasks[0].title}”" if request.prompt else counted(len(tasks), noun)
    repeats = f", {request.repeats} times each" if request.repeats > 1 else ""
    return f"{what} on {', '.join(model.label for model in models)}{repeats}"


def _refusal(tasks: list[Task], *, others: bool) -> Refusal:
    blocks = [(task, check) for task in tasks for check in task.checks if check.level == "blocked"]
    reasons = " ".join(f"Thread {task.id} is blocked: {check.message} {check.remedy}" for task, check in blocks)
    return Refusal(reasons, f"Or {'set skip_blocked to replay only the' if others else 'choose'} other threads.")
