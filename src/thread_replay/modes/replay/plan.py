"""One run for each task and model."""

from thread_replay.api.previews import ReplayRequest
from thread_replay.costs.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.modes.planner import Planner, counted
from thread_replay.modes.replay.sources import find_tasks
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Task


async def plan(request: ReplayRequest, planner: Planner) -> Plan:
    models = await planner.choose_all(request.models)
    found = await find_tasks(request, planner)
    blocked = [each.task for each in found if each.task.readiness == "blocked"]
    found = [each for each in found if each.task.readiness != "blocked"]
    if blocked and not (request.skip_blocked and found):
        raise _refusal(blocked)
    tasks = [each.task for each in found]
    runs = [
        RunSpec(
            kind="task",
            task=each.task.id,
            model=model,
            estimate=from_usage(each.usage, model, planner.price(model), planner.rates),
        )
        for each in found
        for model in models
    ]
    title = f"{counted(len(tasks), 'thread')} on {', '.join(model.label for model in models)}"
    planned = planner.plan("replay", title, request, tasks, runs)
    planned.skipped_tasks = blocked
    return planned


def _refusal(tasks: list[Task]) -> Refusal:
    blocks = [(task, check) for task in tasks for check in task.checks if check.level == "blocked"]
    reasons = " ".join(f"Thread {task.id} is blocked: {check.message} {check.remedy}" for task, check in blocks)
    return Refusal(reasons, "Or set skip_blocked to replay the other threads without these.")
