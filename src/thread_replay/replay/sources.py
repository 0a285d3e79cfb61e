"""A replay's tasks: where they come from, which test command each gets, and what each is expected to cost."""

from collections import Counter
from dataclasses import astuple

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.history.expected_usage import expected_usage
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import rewind_context, thread_tasks, turn_tasks
from thread_replay.records.agents import likely_agent, with_prefix
from thread_replay.records.models import ModelChoice
from thread_replay.records.notices import Action, Notice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Estimate
from thread_replay.records.wording import counted
from thread_replay.replay.new_work import commit_tasks, prompt_task
from thread_replay.rewind.readiness.git_caveats import require_objects
from thread_replay.rewind.setup.preparation import add_setup, with_current_setup
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.tests.discovery import command_from_repository, command_from_thread
from thread_replay.storage.batch import Batch
from thread_replay.workspace.git.commands import Git

_BELONG_TO = {
    "split_after": ("threads",),
    "overrides": ("threads", "turns", "commits"),
    "network": ("threads", "turns", "prompt", "commits"),
    "repo": ("prompt", "commits", "decide"),
    "since": ("decide",),
    "base": ("prompt",),
    "include_uncommitted": ("prompt",),
}
_REASONS = {
    "blocked": "blocked",
    "chore": "chores",
    "bot_commit": "bots' commits",
    "version_bump": "version bumps",
    "unfinished": "unfinished",
}
ENOUGH_THREADS = 3
TYPICAL_INPUT = 50_000


class TasksRefused(Refusal):
    """Tasks that cannot be replayed stand in the way."""

    def __init__(self, tasks: list[Task], remedy: str) -> None:
        super().__init__(" ".join(map(_why_not, tasks)), remedy)
        self.tasks = tasks


async def find_tasks(request: ReplayRequest, planner: Planner, *, optional: bool = False) -> list[Rewound]:
    """Make the tasks from the one source that a request names. With `optional` it may name none."""
    given = request.model_dump(exclude_defaults=True)
    sources = [name for name in ("threads", "turns", "prompt", "commits") if name in given]
    if len(sources) > 1 or not (sources or optional):
        cause = f"Both {' and '.join(sources)} were given." if sources else "No threads were given."
        raise Refusal(
            cause, "Give exactly one of decide, threads, turns, prompt, commits and retry, or a batch to extend."
        )
    source = sources[0] if sources else "extend"
    for name, owners in _BELONG_TO.items():
        if name in given and source not in owners:
            raise Refusal(f"`{name}` does not go with `{source}`.", f"It belongs to {' or '.join(owners)}.")
    return await to_thread.run_sync(_tasks, request, planner) if sources else []


def leave_out(found: list[Rewound], request: ReplayRequest) -> tuple[list[Rewound], list[Task]]:
    """The tasks to run, and those that are skipped: blocked and unfit ones, under `skip_blocked` or from a range."""
    is_skipped = [each.task.is_kept_out and (request.skip_blocked or not each.is_named) for each in found]
    kept = [each for each, skipped in zip(found, is_skipped, strict=True) if not skipped]
    in_the_way = [each.task for each in kept if each.task.fitness == "blocked"] if kept else [e.task for e in found]
    if in_the_way:
        some = any(not each.task.is_kept_out for each in found)
        remedy = "Or set skip_blocked to replay only the others." if some else "Or choose other work."
        raise TasksRefused(in_the_way, remedy)
    return kept, [each.task for each, skipped in zip(found, is_skipped, strict=True) if skipped]


def is_new(task: Task, earlier: list[Task]) -> bool:
    """Whether a batch lacks this task. A thread that it has whole or in chunks is not added again, but a turn is."""
    if task.turn or not task.thread:
        return all(each.id != task.id for each in earlier)
    return all(each.turn or each.thread != task.thread for each in earlier)


def describe_skipped(plan: Plan) -> None:
    """Count the tasks that are left out, by their reasons."""
    reasons = Counter(
        task.ranked_caveats[0].code if task.fitness == "unfit" else "blocked" for task in plan.skipped_tasks
    )
    named = Counter[str]()
    for code, count in reasons.items():
        named[_REASONS.get(code, "otherwise unfit")] += count
    if total := named.total():
        why = ", ".join(f"{reason}: {count}" for reason, count in named.most_common())
        plan.warn("left_out", f"Left out: {total} of {total + len(plan.tasks)} tasks ({why}).", rank="minor")


def _why_not(task: Task) -> str:
    noun = "Turn" if task.turn else "Thread" if task.thread else "Commit"
    is_blocked = task.fitness == "blocked"
    checks = [check for check in task.checks if (check.level == "blocked" if is_blocked else check.rank == "unfit")]
    return " ".join(f"{noun} {task.id} is {task.fitness}: {check.text} {check.remedy}" for check in checks)


def earlier_tasks(batch: Batch) -> list[Rewound]:
    """An earlier batch's tasks. They come from the batch alone, since agents delete old transcripts."""
    return [_as_found(task, list(batch.each(role="work", task=task.id))) for task in batch.plan.tasks]


def require_baselines(tasks: list[Task]) -> None:
    """Refuse if a task's start commit is gone, since a batch keeps no copy of its repositories. It blocks."""
    for repo, commit in {(task.repo, task.baseline.commit) for task in tasks if task.baseline}:
        if repo and commit and not (repo.is_dir() and Git(repo).commit(commit)):
            cause = f"The batch starts from commit {commit[:12]} of {repo}, which is no longer there."
            raise Refusal(cause, "Put the repository back or fetch the commit, or preview a new batch.")
        if repo and commit:
            require_objects(repo, commit)


def _as_found(task: Task, trials: list[tuple[RunSpec, Run]]) -> Rewound:
    """An earlier batch's task, with the usage and the historical model that its estimates need."""
    tokens = task.reference.tokens if task.reference else {}
    controls = (spec.model.local for spec, _ in trials if spec.model and spec.details.get("control"))
    original = next((model.model for model in controls if model), None)
    if main := task.reference and task.reference.main_model:
        original = original or with_prefix(likely_agent(main), main)
    finished = (run.spend.tokens for _, run in trials if run.state == "done")
    total = Tokens.total(tokens.values()) or next(filter(None, finished), Tokens())
    return Rewound(task.model_copy(), _in_requests(total), original_model=original)


def _in_requests(total: Tokens) -> list[Tokens]:
    """Split a total into typical requests. As one, it would be priced at a model's rates for very long inputs."""
    count = total.all_input // TYPICAL_INPUT + 1
    return [Tokens(*(each // count for each in astuple(total)))] * count if total else []


def estimate_trial(found: Rewound, model: ModelChoice, planner: Planner) -> Estimate:
    """What a task is expected to cost on a model, by its thread's usage or else by a typical thread's."""
    price = planner.price(model)
    if found.task.thread:
        recorded = found.task.reference.tokens.values() if found.task.reference else []
        is_raised = Tokens.total(found.usage).output > Tokens.total(recorded).output
        whose = "the thread's own usage" + ", with the output that it evidently wrote," * is_raised
        return from_usage(found.usage, model, price, planner.rates, whose=whose)
    return from_usage(
        found.usage, model, price, planner.rates, whose="a typical thread of your own history", kind="new"
    )


def renew(tasks: list[Task], planner: Planner) -> list[Task]:
    """Give an earlier batch's tasks the setup that today's settings ask for."""
    context = rewind_context(planner)
    return [with_current_setup(task, context) for task in tasks]


def _tasks(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    if request.threads:
        return thread_tasks(request, planner)
    if request.turns:
        network, skip_blocked = request.network, request.skip_blocked
        return turn_tasks(request.turns, planner, request.overrides, network=network, skip_blocked=skip_blocked)
    tasks = commit_tasks(request, planner) if request.commits else [(prompt_task(request, planner), True)]
    context = rewind_context(planner)
    for task, _ in tasks:
        add_setup(task, context, network=request.network)
    usage = _typical_usage(tasks[0][0], planner)
    return [Rewound(task, usage, is_named=is_named) for task, is_named in tasks]


def _typical_usage(task: Task, planner: Planner) -> list[Tokens]:
    """The requests of the median thread by cost, among those most like this task that there are enough of.

    Call `rewind_context` first, which brings the catalog up to date.
    """
    threads = [entry for entry in planner.catalog.entries() if entry.cost_usd]
    for alike in (lambda entry: entry.turns == 1, lambda entry: entry.repo == str(task.repo)):
        if len(fewer := list(filter(alike, threads))) >= ENOUGH_THREADS:
            threads = fewer
    if not threads:
        return []
    median = sorted(threads, key=lambda entry: entry.cost_usd or 0)[len(threads) // 2]
    return expected_usage(planner.catalog.thread(median.id))


def choose_tests(found: list[Rewound], typed: str | None, planner: Planner) -> list[Task]:
    """Set each task's test command, and return the tasks for which none could be found. It blocks."""
    untested = []
    for each in found:
        task = each.task
        given = (task.test, typed, planner.settings.for_repo(task.repo, planner.caller).test)
        command = next((command.strip() for command in given if command is not None), None)
        if command == "":
            raise Refusal("The test command is empty.", 'Give a command, or "none" to run no tests.')
        command = command or command_from_thread(task, each.commands) or command_from_repository(task)
        task.test = None if command is None or command.lower() == "none" else command
        untested += [task] if command is None else []
    return untested


def untested_caveats(untested: list[Task]) -> list[Notice]:
    """A notice about the tasks that have no test command, if there are any."""
    if not untested:
        return []
    which = f"“{untested[0].title}”" if len(untested) == 1 else counted(len(untested), "task")
    text = f"{which}: No test command was found, so no tests will run. Give one as `test`."
    return [Notice(code="no_test_command", text=text, action=Action(argument="test"))]
