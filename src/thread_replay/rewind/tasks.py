"""Make tasks of a thread: of the whole, of its chunks, or of single turns. All three take the same walk through it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from thread_replay.agents.transcripts.actions import Command, Edit, Read
from thread_replay.agents.transcripts.threads import Thread, epoch
from thread_replay.errors import Refusal
from thread_replay.history.expected_usage import expected_usage
from thread_replay.history.pricing import cost_of
from thread_replay.records.notices import Rank
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Check, FollowUps, Task
from thread_replay.records.tokens import Tokens
from thread_replay.rewind.baseline.building import StartingFiles, confirmed_by_later_turns, starting_files
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.start_commit import choose_start
from thread_replay.rewind.chunks import each_turn, split, up_to
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.reading import file_events
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import locate
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.outside.giving import give_outside
from thread_replay.rewind.outside.installs import install_caveats
from thread_replay.rewind.outside.news import unfinished_turn, until_news
from thread_replay.rewind.prompts.conversation import EarlierTurns
from thread_replay.rewind.prompts.follow_ups import Cut, Outlook, cut_caveats, cut_for, outlook_of
from thread_replay.rewind.prompts.original import prompts_of
from thread_replay.rewind.prompts.plans import plan_caveats, without_planning
from thread_replay.rewind.readiness.checks import Blocked, blocked, caveat, note
from thread_replay.rewind.readiness.chores import thread_chore
from thread_replay.rewind.readiness.file_caveats import start_checks
from thread_replay.rewind.readiness.git_caveats import missing_objects, work_in_submodules
from thread_replay.rewind.readiness.head_caveats import head_checks
from thread_replay.rewind.readiness.thread_caveats import cost_caveats
from thread_replay.rewind.reference.building import (
    build_reference,
    earlier_references,
    left_by,
    reference_without_files,
)
from thread_replay.rewind.repository import Repository
from thread_replay.rewind.setup.included_files import AnswerTraces
from thread_replay.rewind.setup.preparation import SetupOptions, add_setup_from
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.trees import Trees


@dataclass(frozen=True)
class Rewound:
    """A task, with what planning needs to know of its thread."""

    task: Task
    usage: list[Tokens]
    """The requests to expect of a replay, for the estimate."""
    commands: list[str] = field(default_factory=list)
    """The thread's shell commands that succeeded, in order. They come from a transcript: run them only sealed."""
    original_model: str | None = None
    """The thread's main model, with `claude:` in front for Claude Code."""
    outlook: Outlook | None = None
    """For a thread that was just read: what the other ways of treating its follow-ups would replay."""
    is_named: bool = True
    """False where the person gave only a range that holds it."""


@dataclass(frozen=True)
class Part:
    """A whole thread or a chunk, with its share of the override and the task that it becomes."""

    whole: Thread
    thread: Thread
    """The turns of it that are replayed."""
    follow_ups: FollowUps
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
    follow_ups: FollowUps = "verbatim",
) -> list[Rewound]:
    """Make one task for each chunk. A thread that cannot be replayed gets a blocked check, not a refusal.

    It runs git, so keep it off the event loop.
    """
    override = override or Override()
    chunks = split(without_planning(thread), split_after)
    shares = enumerate(_shares(override, thread, chunks))
    parts = {index: _part(thread, chunks[index], share, context, follow_ups) for index, share in shares}
    return _walk(thread, chunks, parts, override, context, network)


def rewind_turns(
    thread: Thread,
    numbers: Sequence[int],
    context: RewindContext,
    overrides: Mapping[int, Override] | None = None,
    *,
    network: bool = False,
) -> list[Rewound]:
    """One task for each of these turns, counted from 1, in time linear in the last of them. It blocks.

    A turn's task is the same whichever others are chosen with it.
    """
    count, overrides = len(thread.turns), overrides or {}
    for number in numbers:
        if not 1 <= number <= count:
            remedy = f"Choose a turn from 1 to {count}." if count > 1 else "It has only turn 1."
            raise Refusal(f"Thread {thread.id} has no turn {number}.", remedy)
    turns = each_turn(without_planning(thread))
    walks: dict[tuple[str | None, bool], dict[int, Part]] = {}
    for number in numbers:
        override = overrides.get(number, Override())
        # A folder that was empty was so before the first turn, and has what the turns before this one made.
        share = override.model_copy(update={"baseline": None}) if override.starts_empty and number > 1 else override
        part = _part(thread, turns[number - 1], share, context, "verbatim", number)
        walks.setdefault((override.repo, override.starts_empty), {})[number - 1] = part
    found: dict[int | None, Rewound] = {}
    for (repo, starts_empty), parts in walks.items():
        place = Override(repo=repo, baseline="empty" if starts_empty else None)
        found |= {each.task.turn: each for each in _walk(thread, turns, parts, place, context, network)}
    return [found[number] for number in numbers]


def _walk(
    thread: Thread,
    pieces: Sequence[Thread],
    parts: dict[int, Part],
    override: Override,
    context: RewindContext,
    network: bool,
) -> list[Rewound]:
    """Go through a thread's pieces in order, and finish the tasks of those in `parts`, which is keyed by index.

    Each piece starts from the files and the conversation that those before it left.
    """
    try:
        path_map = locate(thread, override, context)
        with Trees.scratch(path_map.repo) as trees:
            if path_map.repo:  # the reference leaves out the same ignored files as a run's patch
                Checkout.read(path_map.repo, context.caller.env).settings.write_to(trees.git.folder)
            repository, left, branch, worktree = Repository(path_map.repo, trees), None, thread.branch, None
            conversation = EarlierTurns(thread.summary)
            conversation.add(thread.inherited, file_events(thread.inherited, path_map), path_map)
            for index, piece in enumerate(pieces[: max(parts) + 1]):
                if left and not worktree and (recorded := piece.turns[0].branch) not in (None, "", "HEAD", branch):
                    before = pieces[index - 1].actions
                    made_it = any(isinstance(each, Command) and str(recorded) in each.text for each in before)
                    left, branch = replace(left, head_moved=left.head_moved or not made_it), recorded
                read = partial(Evidence.of, path_map=path_map, repository=repository, branch=branch, worktree=worktree)
                whole, part, after = read(piece), parts.get(index), None
                if part:
                    kept = whole if part.thread is piece else read(part.thread)
                    if shorter := _ended_at_news(thread, part, kept, context):
                        part = parts[index] = shorter
                        kept = read(part.thread)
                    part.task.context = conversation.so_far() if piece.inherited else []
                    try:
                        after = _add_files(part, kept, left, context, network)
                    except Blocked as error:
                        _block(part, error.check)
                if index < max(parts):
                    baseline = part.override.baseline if part else None if index else override.baseline
                    left = after if after and kept is whole else _left_by(whole, baseline, left)
                    branch = whole.head_moves[-1].branch if whole.head_moves else branch
                    worktree = whole.events.worktree
                    conversation.add(piece.turns, whole.events, path_map)
    except (Blocked, GitError) as error:
        remedy = "Check it with `git fsck`, and fetch what it lacks."
        damaged = blocked("repository_unreadable", f"Its repository could not be read: {error}", remedy)
        for part in parts.values():
            _block(part, error.check if isinstance(error, Blocked) else damaged)
    commands = [action.text for action in thread.actions if isinstance(action, Command) and action.succeeded]
    return [
        Rewound(part.task, expected_usage(part.thread), commands, part.thread.main_model, outlook_of(part.whole))
        for part in parts.values()
    ]


def _ended_at_news(thread: Thread, part: Part, kept: Evidence, context: RewindContext) -> Part | None:
    """The part up to news that led to more edits. Prompts or a result that the person gave are for all of it."""
    if part.override.prompts or part.override.end_commit or not (news := until_news(kept, part.first_turn)):
        return None
    until, check = news
    shorter = _part(thread, part.whole, part.override, context, part.follow_ups, part.task.turn, until)
    shorter.task.checks.append(check)
    return shorter


def _block(part: Part, check: Check) -> None:
    if part.task.fitness != "blocked":
        part.task.checks.append(check)


def _left_by(whole: Evidence, baseline: str | None, earlier: Leftovers | None) -> Leftovers:
    """What a piece leaves for the next, where no task is made of all of it."""
    try:
        choice, evidence = choose_start(whole, Override(baseline=baseline), earlier)
    except Blocked:
        if baseline:  # a wrong override blocks only its own task
            return _left_by(whole, None, earlier)
        written = dict.fromkeys([*whole.events.written, *(earlier.written_at if earlier else ())], whole.began)
        return Leftovers(is_known=False, missing=set(written), written_at=written)
    return left_by(evidence, starting_files(evidence, choice, earlier))


def _shares(override: Override, thread: Thread, chunks: list[Thread]) -> Iterator[Override]:
    """Divide an override among chunks: the baseline to the first, the end commit to the last, and prompts by turn."""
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


def _part(
    thread: Thread,
    whole: Thread,
    share: Override,
    context: RewindContext,
    follow_ups: FollowUps,
    turn: int | None = None,
    until: Thread | None = None,
) -> Part:
    """Make a part whose task has what needs no repository: the prompts and historical cost. `until` ends it sooner."""
    if share.prompts == [each.prompt for each in whole.turns]:  # as they were typed, and so not overridden
        share = share.model_copy(update={"prompts": None})
    first_turn, cut = len(whole.inherited) - len(thread.inherited) + 1, _cut(whole, share.prompts, follow_ups)
    chunk = until or up_to(whole, cut.turns)
    if share.prompts and (follow_ups == "first" or chunk is not whole):
        share = share.model_copy(update={"prompts": share.prompts[: 1 if follow_ups == "first" else cut.turns]})
    prompts, checks = prompts_of(chunk, share.prompts, first_turn, context.blobs, follow_ups)
    checks += () if until else cut_caveats(whole.turns, cut, first_turn, follow_ups)
    if share.end_commit and chunk is not whole:
        message = "`overrides.end_commit` is taken for the result of the turns that are kept, not of all."
        checks.append(caveat("end_commit_for_kept_turns", message, "Remove it if it holds the work of later turns."))
    if thread.problems:
        text, remedy = " ".join(thread.problems), "Check that the prompts shown are complete."
        rank: Rank = "unfit" if thread.is_cut else "verdict"
        checks.append(caveat("transcript_damaged", text, remedy, rank, "Its transcript could not be read whole"))
    checks += cost_caveats(chunk, cost_of(chunk, context.prices))
    task = Task(
        id=chunk.id,
        title=chunk.title,
        thread=thread.id,
        turn=turn,
        prompts=prompts,
        reference=reference_without_files(chunk, context.prices),
        test=share.test,
        checks=checks,
    )
    return Part(whole, chunk, follow_ups, share, task, first_turn)


def _cut(thread: Thread, given: list[str] | None, follow_ups: FollowUps) -> Cut:
    """Return where the task ends. A follow-up that the user has reworded is judged as it now reads."""
    if not given or follow_ups == "first":
        return cut_for(thread.turns, follow_ups)
    if len(given) != len(thread.turns):
        return Cut(len(thread.turns))
    return cut_for([replace(turn, prompt=text) for turn, text in zip(thread.turns, given, strict=True)], follow_ups)


def _add_files(
    part: Part, whole: Evidence, earlier: Leftovers | None, context: RewindContext, network: bool
) -> Leftovers:
    """Give the task its baseline, reference and setup. Returns what it leaves for the next chunk."""
    task, override, path_map = part.task, part.override, whole.path_map
    assert task.reference
    task.repo, task.subfolder = path_map.repo, path_map.subfolder
    task.former_roots = [path_map.root] if path_map.root != path_map.repo and path_map.root.is_absolute() else []
    task.checks += _moved(path_map)
    choice, evidence = choose_start(whole, override, earlier)
    if choice and (lack := missing_objects(evidence.repository, choice.commit.id)):
        task.checks.append(lack)
    start = starting_files(evidence, choice, earlier, end_is_given=bool(override.end_commit))
    guess = start.choice if start.choice and not start.choice.is_confirmed else None
    if guess and not earlier and _is_confirmed_later(guess, part, whole):
        start = replace(start, choice=replace(guess, confirmation="is confirmed by the thread's later turns"))
    task.baseline = start.baseline(context.blobs)
    task.baseline.branch = evidence.branch
    checks, left = build_reference(task.reference, evidence, start, override.end_commit, context.blobs)
    _finish_prompts(part, evidence, start, context, network)
    task.checks += [
        *start_checks(task.baseline, start.choice, start.uncommitted),
        *checks,
        *thread_chore(evidence, task.reference),
    ]
    if choice:
        checks, task.suggested_split = head_checks(whole, choice, part.first_turn)
        task.checks += [*checks, *(() if lack else work_in_submodules(evidence.timeline, choice.commit.id))]
    answer = AnswerTraces(evidence.events.written, epoch(part.thread.started_at))
    add_setup_from(
        evidence.repository, task, context, SetupOptions(network, override.include, bool(override.repo), answer)
    )
    task.checks += install_caveats(task, evidence, start.restored)
    return left


def _is_confirmed_later(choice: StartCommit, part: Part, kept: Evidence) -> bool:
    """Whether the turns that the task leaves out confirm its start commit.

    Those up to the next that shows a file are tried first, since the person may commit or pull after that, and then
    all.
    """
    last = len(part.whole.turns)
    if len(part.thread.turns) == last:
        return False
    later = enumerate(part.whole.turns[len(part.thread.turns) :], len(part.thread.turns) + 1)
    showing = next((n for n, turn in later if any(isinstance(each, Edit | Read) for each in turn.actions)), last)
    for count in sorted({showing, last}):
        evidence = Evidence.of(up_to(part.whole, count), kept.path_map, kept.repository, kept.branch)
        if confirmed_by_later_turns(choice, evidence):
            return True
    return False


def _finish_prompts(
    part: Part, evidence: Evidence, start: StartingFiles, context: RewindContext, network: bool
) -> None:
    """Add to the prompts what needs the reference: the readings from outside, and the caveats on plans."""
    task, turns, given = part.task, part.thread.turns, part.override.prompts
    assert task.reference
    if part.follow_ups == "adapted" and len(task.prompts) == len(turns):
        task.earlier_references = earlier_references(evidence, start, context.prices, context.blobs)
    reworded = {index for index, turn in enumerate(turns) if given and given[index : index + 1] != [turn.prompt]}
    if 0 not in reworded:
        sends_later_plans = part.follow_ups == "verbatim" and not given
        task.checks += plan_caveats(turns, task.reference, sends_later_plans=sends_later_plans)
    give_outside(task, evidence, start.restored, reworded, network=network)
    task.checks += unfinished_turn(evidence) if task.turn else ()


def _moved(path_map: PathMap) -> Iterator[Check]:
    if path_map.repo and not path_map.is_original and not path_map.was_named:
        message = f"{path_map.root} is gone, and is taken to have been a worktree of {path_map.repo}."
        yield note("former_worktree", message, "If it was not, give `overrides.repo`.")
