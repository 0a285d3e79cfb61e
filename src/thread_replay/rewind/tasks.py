"""A thread as a task, or as several when it is split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from thread_replay.errors import Refusal
from thread_replay.history.actions import Command
from thread_replay.history.expected_usage import expected_usage
from thread_replay.history.pricing import cost_of
from thread_replay.history.threads import Thread, epoch
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Check, Exchange, Reference, Task
from thread_replay.records.usage import Tokens
from thread_replay.rewind.baseline.building import build_baseline
from thread_replay.rewind.baseline.start_commit import choose_start
from thread_replay.rewind.chunks import split
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import locate
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.prompts.original import prompts_of
from thread_replay.rewind.readiness.checks import Blocked, blocked, caveat
from thread_replay.rewind.readiness.cost_caveats import cost_caveats
from thread_replay.rewind.readiness.head_caveats import head_checks
from thread_replay.rewind.readiness.missing_objects import missing_objects
from thread_replay.rewind.readiness.tool_caveats import tool_caveats
from thread_replay.rewind.reference.building import build_reference
from thread_replay.rewind.repository import Repository
from thread_replay.rewind.setup.included_files import AnswerTraces
from thread_replay.rewind.setup.preparation import SetupOptions, add_setup_from
from thread_replay.workspace.checkouts import Checkout
from thread_replay.workspace.git import GitError
from thread_replay.workspace.trees import Trees

__all__ = ["RewindContext", "Rewound", "rewind"]


@dataclass(frozen=True)
class Rewound:
    task: Task
    usage: list[Tokens]
    """The requests to expect of a replay, for the estimate."""
    commands: list[str] = field(default_factory=list)
    """The thread's shell commands that succeeded, in order. They come from a transcript: run them only sealed."""
    original_model: str | None = None
    """The thread's main model, with `claude:` in front for Claude Code."""


@dataclass(frozen=True)
class Part:
    """A whole thread or a chunk, with its share of the override and the task that it becomes."""

    thread: Thread
    override: Override
    task: Task
    first_turn: int
    """The number of its first turn in the whole thread, from 1."""


def rewind(
    thread: Thread,
    context: RewindContext,
    override: Override | None = None,
    split_after: Sequence[int] = (),
    *,
    network: bool = False,
) -> list[Rewound]:
    """One task for each chunk. A thread that cannot be replayed gets a blocked check, not a refusal.

    It runs git, so keep it off the event loop.
    """
    override = override or Override()
    chunks = split(thread, split_after)
    parts = [
        Part(chunk, share, _task(thread, chunk, share, context), len(chunk.inherited) - len(thread.inherited) + 1)
        for chunk, share in zip(chunks, _shares(override, thread, chunks), strict=True)
    ]
    try:
        path_map = locate(thread, override, context)
        with Trees.scratch(path_map.repo) as trees:
            if path_map.repo:  # the reference leaves out the same ignored files as a run's patch
                Checkout.read(path_map.repo, context.caller.env).settings.write_to(trees.git.folder)
            repository, left, branch = Repository(path_map.repo, trees), None, thread.branch
            for part in parts:
                evidence = Evidence.of(part.thread, path_map, repository, branch)
                left = _add_files(part, evidence, left, context, network)
                branch = evidence.head_moves[-1].branch if evidence.head_moves else branch
    except (Blocked, GitError) as error:
        damaged = blocked(
            f"Its repository could not be read: {error}", "Check it with `git fsck`, and fetch what it lacks."
        )
        for part in parts:
            if part.task.readiness != "blocked":
                part.task.checks.append(error.check if isinstance(error, Blocked) else damaged)
            part.task.checks += tool_caveats(part.thread, FileEvents(), network=network)
    commands = [action.text for action in thread.actions if isinstance(action, Command) and action.succeeded]
    return [Rewound(part.task, expected_usage(part.thread), commands, part.thread.main_model) for part in parts]


def _shares(override: Override, thread: Thread, chunks: list[Thread]) -> Iterator[Override]:
    """The baseline is the first chunk's and the end commit the last one's. Prompts go turn by turn."""
    if len(chunks) == 1:
        yield override
        return
    if override.prompts and len(override.prompts) != len(thread.turns):
        cause = f"The thread has {len(thread.turns)} turns to split, but {len(override.prompts)} prompts were given."
        raise Refusal(cause, "Give one prompt for each turn, or leave out `split_after`.")
    for chunk in chunks:
        first = len(chunk.inherited) - len(thread.inherited)
        yield override.model_copy(
            update={
                "baseline": override.baseline if chunk is chunks[0] else None,
                "end_commit": override.end_commit if chunk is chunks[-1] else None,
                "prompts": override.prompts and override.prompts[first : first + len(chunk.turns)],
            }
        )


def _task(thread: Thread, chunk: Thread, share: Override, context: RewindContext) -> Task:
    """The parts of a task that need no repository: its prompts, context and historical cost."""
    cost = cost_of(chunk, context.prices)
    prompts, checks = prompts_of(chunk, share.prompts, len(chunk.inherited) - len(thread.inherited) + 1, context.blobs)
    checks += (caveat(problem, "Check that the prompts shown are complete.") for problem in thread.problems)
    checks += cost_caveats(chunk, cost)
    return Task(
        id=chunk.id,
        title=chunk.title,
        thread=thread.id,
        prompts=prompts,
        context=[Exchange(prompt=turn.sent, reply=turn.reply) for turn in chunk.inherited],
        reference=Reference(
            basis="unknown",
            reply=next((turn.reply for turn in reversed(chunk.turns) if turn.reply), None),
            seconds=chunk.seconds,
            cost_usd=cost.usd,
            cost_basis=cost.basis,
            tokens=cost.tokens,
        ),
        test=share.test,
        checks=checks,
    )


def _add_files(
    part: Part, whole: Evidence, earlier: Leftovers | None, context: RewindContext, network: bool
) -> Leftovers:
    """Give the task its baseline, reference and setup. Returns what it leaves for the next chunk."""
    task, override, path_map = part.task, part.override, whole.path_map
    assert task.reference
    task.repo, task.subfolder = path_map.repo, path_map.subfolder
    task.former_roots = [path_map.root] if path_map.root != path_map.repo and path_map.root.is_absolute() else []
    task.checks += _moved(path_map, override)
    choice, evidence = choose_start(whole, override, earlier)
    if choice and (lack := missing_objects(evidence.repository, choice.commit.id)):
        task.checks.append(lack)
    start = build_baseline(evidence, choice, earlier, context.blobs, end_is_given=bool(override.end_commit))
    task.baseline = start.baseline
    task.baseline.branch = evidence.branch
    checks, left = build_reference(task.reference, evidence, start, override.end_commit, context.blobs)
    task.checks += [*start.checks, *checks, *tool_caveats(part.thread, evidence.events, network=network)]
    if choice:
        checks, task.suggested_split = head_checks(whole, choice, part.first_turn)
        task.checks += checks
    answer = AnswerTraces(evidence.events.written, epoch(part.thread.started_at))
    add_setup_from(
        evidence.repository, task, context, SetupOptions(network, override.include, bool(override.repo), answer)
    )
    return left


def _moved(path_map: PathMap, override: Override) -> Iterator[Check]:
    if path_map.repo and not path_map.is_original and not override.repo:
        message = f"{path_map.root} is gone, and is taken to have been a worktree of {path_map.repo}."
        yield Check(level="ok", message=message, remedy="If it was not, give the override `repo`.")
