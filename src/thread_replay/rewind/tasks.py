"""A thread as a task."""

from dataclasses import dataclass
from pathlib import Path

from thread_replay.costs.prices import PriceBook
from thread_replay.history.pricing import cost_of
from thread_replay.history.threads import Thread
from thread_replay.records.caller import Caller
from thread_replay.records.files import keep_blob
from thread_replay.records.tasks import Baseline, Check, Exchange, Prompt, Reference, Task
from thread_replay.records.usage import Tokens
from thread_replay.settings import Settings
from thread_replay.workspace.git import Git, repository_root
from thread_replay.workspace.trees import Trees


@dataclass(frozen=True)
class Surroundings:
    caller: Caller
    settings: Settings
    prices: PriceBook
    blobs: Path


@dataclass(frozen=True)
class Rewound:
    task: Task
    usage: list[Tokens]
    """The historical requests, for the estimate."""


def rewind(thread: Thread, around: Surroundings) -> Rewound:
    cost = cost_of(thread, around.prices)
    task = Task(
        id=thread.id,
        title=thread.title,
        thread=thread.id,
        prompts=[Prompt(text=turn.prompt) for turn in thread.turns],
        context=[Exchange(prompt=turn.prompt, reply=turn.reply) for turn in thread.inherited],
        checks=[Check(level="caveat", message=problem) for problem in thread.problems],
    )
    task.reference = Reference(
        basis="unknown",
        reply=thread.turns[-1].reply,
        seconds=thread.seconds,
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        tokens=cost.tokens,
    )
    _locate(task, task.reference, thread, around)
    return Rewound(task, [request.tokens for request in thread.requests])


def _locate(task: Task, reference: Reference, thread: Thread, around: Surroundings) -> None:
    repo = task.repo = repository_root(Path(thread.cwd)) if thread.cwd else None
    if repo is None:
        message = f"The repository at {thread.cwd} is missing."
        task.checks.append(Check(level="blocked", message=message, remedy="Restore it at that path."))
        return
    task.baseline = baseline = _baseline(Git(repo), thread)
    if baseline is None or baseline.commit is None:
        message = f"{repo} has no commit from before the thread."
        task.checks.append(Check(level="blocked", message=message, remedy="Fetch the history it started from."))
        return
    with Trees.scratch(repo) as trees:
        files: dict[str, bytes | None] = {}
        for edit in thread.edits:
            if Path(edit.path).is_relative_to(repo) and not edit.hunks:
                files[str(Path(edit.path).relative_to(repo))] = None if edit.after is None else edit.after.encode()
        if files and not any(edit.hunks for edit in thread.edits):
            result = trees.with_files(baseline.commit, files)
            reference.basis, reference.files = "edits", trees.changed_files(baseline.commit, result)
            reference.patch_path = keep_blob(around.blobs, trees.diff(baseline.commit, result), ".diff")


def _baseline(git: Git, thread: Thread) -> Baseline | None:
    if thread.recorded_commit and (commit := git.commit(thread.recorded_commit)):
        return Baseline(commit=commit, basis="recorded")
    commit = (
        thread.started_at and git.maybe("rev-list", "-1", f"--before={thread.started_at.isoformat()}", "HEAD")
    ) or None
    return Baseline(commit=commit, basis="inferred") if commit else None
