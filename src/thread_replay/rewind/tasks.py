"""A thread as a task, or as several when it is split."""

from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.costs.prices import PriceBook
from thread_replay.history.actions import Command
from thread_replay.history.pricing import cost_of
from thread_replay.history.threads import Thread
from thread_replay.records.caller import Caller
from thread_replay.records.tasks import Exchange, Prompt, Reference, Task
from thread_replay.records.usage import Tokens
from thread_replay.rewind.places import enclosing_repository, place_in
from thread_replay.rewind.repository import Repository
from thread_replay.rewind.states import States
from thread_replay.rewind.wording import Blocked, caveat
from thread_replay.settings import Settings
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
    commands: list[str] = field(default_factory=list)
    """The thread's shell commands that succeeded, in order. They come from a transcript: run them only sealed."""
    original_model: str | None = None
    """The thread's main model, with `claude:` in front for Claude Code."""


def rewind(thread: Thread, around: Surroundings) -> Rewound:
    cost = cost_of(thread, around.prices)
    task = Task(
        id=thread.id,
        title=thread.title,
        thread=thread.id,
        prompts=[Prompt(text=turn.sent) for turn in thread.turns],
        context=[Exchange(prompt=turn.sent, reply=turn.reply) for turn in thread.inherited],
        checks=[caveat(problem, "") for problem in thread.problems],
    )
    task.reference = Reference(
        basis="unknown",
        reply=thread.turns[-1].reply,
        seconds=thread.seconds,
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        tokens=cost.tokens,
    )
    try:
        _locate(task, task.reference, thread, around)
    except Blocked as blocked:
        task.checks.append(blocked.check)
    commands = [action.text for action in thread.actions if isinstance(action, Command) and action.succeeded]
    return Rewound(task, [request.tokens for request in thread.requests], commands, thread.main_model)


def _locate(task: Task, reference: Reference, thread: Thread, around: Surroundings) -> None:
    repo = task.repo = enclosing_repository(Path(thread.cwd)) if thread.cwd else None
    if repo is None:
        raise Blocked(f"The repository at {thread.cwd} is missing.", "Restore it at that path.")
    with Trees.scratch(repo) as trees:
        states = States(thread, place_in(repo, thread), Repository(repo, trees), around.blobs)
        choice = states.choose(None)
        if choice is None:
            raise Blocked(f"{repo} has no commit from before the thread.", "Fetch the history it started from.")
        task.baseline = states.begin(choice.commit.id, None)
        if choice.source == "recorded":
            task.baseline.basis = "recorded"
        states.end(reference, None)
        task.checks += states.checks
