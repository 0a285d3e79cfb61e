"""Where a replay's tasks come from, and what each is expected to cost."""

from dataclasses import astuple

from anyio import to_thread

from thread_replay.api.previews import ReplayRequest
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.history.expected_usage import expected_usage
from thread_replay.planning.planner import Planner
from thread_replay.planning.thread_tasks import surroundings, thread_tasks
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Estimate, Tokens
from thread_replay.replay.new_work import commit_tasks, prompt_task
from thread_replay.rewind.readiness.missing_objects import require_objects
from thread_replay.rewind.setup.preparation import add_setup, with_current_setup
from thread_replay.rewind.tasks import Rewound
from thread_replay.storage.batch import Batch
from thread_replay.workspace.git.commands import Git

_BELONG_TO = {
    "split_after": ("threads",),
    "overrides": ("threads", "commits"),
    "network": ("threads", "prompt", "commits"),
    "repo": ("prompt", "commits"),
    "base": ("prompt",),
    "include_uncommitted": ("prompt",),
}
ENOUGH_THREADS = 3
TYPICAL_INPUT = 50_000


async def find_tasks(request: ReplayRequest, planner: Planner, *, optional: bool = False) -> list[Rewound]:
    given = request.model_dump(exclude_defaults=True)
    sources = [name for name in ("threads", "prompt", "commits") if name in given]
    if len(sources) > 1 or not (sources or optional):
        cause = f"Both {' and '.join(sources)} were given." if sources else "No threads were given."
        raise Refusal(cause, "Give exactly one of threads, prompt, commits and retry, or a batch to extend.")
    source = sources[0] if sources else "extend"
    for name, owners in _BELONG_TO.items():
        if name in given and source not in owners:
            raise Refusal(f"`{name}` does not go with `{source}`.", f"It belongs to {' or '.join(owners)}.")
    if request.threads:
        return await thread_tasks(request, planner)
    return await to_thread.run_sync(_without_threads, request, planner) if sources else []


def earlier_tasks(batch: Batch) -> list[Rewound]:
    """From the batch alone, since agents delete old transcripts."""
    return [_as_found(task, list(batch.each(role="work", task=task.id))) for task in batch.plan.tasks]


def require_baselines(tasks: list[Task]) -> None:
    """A batch keeps no copy of its repositories. It blocks."""
    for repo, commit in {(task.repo, task.baseline.commit) for task in tasks if task.baseline}:
        if repo and commit and not (repo.is_dir() and Git(repo).commit(commit)):
            cause = f"The batch starts from commit {commit[:12]} of {repo}, which is no longer there."
            raise Refusal(cause, "Put the repository back or fetch the commit, or preview a new batch.")
        if repo and commit:
            require_objects(repo, commit)


def _as_found(task: Task, trials: list[tuple[RunSpec, Run]]) -> Rewound:
    tokens = task.reference.tokens if task.reference else {}
    controls = (spec.model.local for spec, _ in trials if spec.model and spec.details.get("control"))
    original = next((model.model for model in controls if model), None)
    if main := max(tokens, key=lambda model: tokens[model].all_input, default=None):
        original = original or (f"claude:{main}" if main.startswith("claude") else main)
    finished = (run.spend.tokens for _, run in trials if run.state == "done")
    total = Tokens.total(tokens.values()) or next(filter(None, finished), Tokens())
    return Rewound(task.model_copy(), _in_requests(total), original_model=original)


def _in_requests(total: Tokens) -> list[Tokens]:
    """Only the total was kept. As one request it would be priced at a model's rates for very long inputs."""
    count = total.all_input // TYPICAL_INPUT + 1
    return [Tokens(*(each // count for each in astuple(total)))] * count if total else []


def estimate_trial(found: Rewound, model: ModelChoice, planner: Planner) -> Estimate:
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
    around = surroundings(planner)
    return [with_current_setup(task, around) for task in tasks]


def _without_threads(request: ReplayRequest, planner: Planner) -> list[Rewound]:
    tasks = commit_tasks(request, planner) if request.commits else [prompt_task(request, planner)]
    around = surroundings(planner)
    for task in tasks:
        add_setup(task, around, network=request.network)
    usage = _typical_usage(tasks[0], planner)
    return [Rewound(task, usage) for task in tasks]


def _typical_usage(task: Task, planner: Planner) -> list[Tokens]:
    """The requests of the median thread by cost, among those most like this task that there are enough of.

    Call `surroundings` first, which brings the catalog up to date.
    """
    threads = [entry for entry in planner.catalog.entries() if entry.cost_usd]
    for alike in (lambda entry: entry.turns == 1, lambda entry: entry.repo == str(task.repo)):
        if len(fewer := list(filter(alike, threads))) >= ENOUGH_THREADS:
            threads = fewer
    if not threads:
        return []
    median = sorted(threads, key=lambda entry: entry.cost_usd or 0)[len(threads) // 2]
    return expected_usage(planner.catalog.thread(median.id))
