"""Say whether one baseline can serve a thread that changed branch or pulled, and where to split it if not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from thread_replay.agents.transcripts.actions import Edit, Read
from thread_replay.records.tasks import Check
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.start_commit import commit_after
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import Event, ShellEvent
from thread_replay.rewind.events.head_moves import HeadMove
from thread_replay.rewind.readiness.checks import caveat, listed, note
from thread_replay.rewind.repository import Commit

MOST_SEARCHES = 6


@dataclass(frozen=True)
class Break:
    """A move of HEAD across which the thread used files that differ."""

    turn: int
    split_after: int | None
    """The turn to split after, or None where the work on both sides is in one turn. Both count from 0."""


def head_checks(whole: Evidence, choice: StartCommit, first_turn: int) -> tuple[list[Check], list[int]]:
    """Return the checks on moves of HEAD, and the `split_after` that gives each commit a chunk of its own.

    The turns are numbered from `first_turn`.
    """
    breaks = [*_break_at_start(whole, choice), *_later_breaks(whole, choice)]
    split = sorted({each.split_after + first_turn for each in breaks if each.split_after is not None})
    checks = []
    if choice.move and choice.left_behind != choice.commit:
        message = f"It changed branch or pulled in turn {choice.move.turn + first_turn}, so the replay starts there."
        checks.append(note("starts_after_move", message, "To start elsewhere, give `overrides.baseline`."))
    if breaks:
        turns = {each.turn + first_turn for each in breaks}
        message = (
            f"It changed branch, pulled or rebased in turn{'s' * (len(turns) > 1)} {listed(turns)}, "
            "and used files from both sides, which one baseline cannot hold."
        )
        remedy = (
            f"Use `split_after` to cut it after turn {','.join(map(str, split))}, so that each commit has its own part."
        )
        no_split = "No split helps, as that was within a turn. Check the reference, or give `overrides.end_commit`."
        topic = "It changed branch, pulled or rebased, and used files from both sides"
        checks.append(caveat("head_moved", message, remedy if split else no_split, topic=topic))
    return checks, split


def _break_at_start(whole: Evidence, choice: StartCommit) -> Iterator[Break]:
    """Yield a break if the baseline follows a move, and the turns before that move used other files."""
    move, left = choice.move, choice.left_behind
    if move and move.turn and left and left != choice.commit:
        before = [event for turn, event in whole.events.in_order if turn < move.turn]
        # What was committed while the thread went on could be what those turns asked for.
        if choice.commit.authored > whole.began or _uses(before, _changed(whole, left, choice.commit)):
            yield Break(move.turn, move.turn - 1)


def _later_breaks(whole: Evidence, choice: StartCommit) -> Iterator[Break]:
    """Yield a break for each later move that brought files which the thread went on to use."""
    events = whole.events.in_order
    moves = [move for move in whole.head_moves if not choice.move or move.index > choice.move.index]
    head, searches = choice.commit, 0
    for move, end in zip(moves, [*(each.index for each in moves[1:]), len(events)], strict=False):
        after = [event for _, event in events[move.index + 1 : end]]
        if not any(isinstance(event, Edit | Read) or event.effects.writes for event in after):
            continue
        searches += 1
        found = commit_after(whole.after(move), move, head) if searches <= MOST_SEARCHES else None
        if not found or move.conflicted or _uses(after, _brought_by(whole, move, head, found.commit)):
            yield Break(move.turn, _turn_to_split_after(whole, move))
        head = found.commit if found else head


def _brought_by(whole: Evidence, move: HeadMove, head: Commit, arrived: Commit) -> set[str]:
    """The files that a move changed. Those that it has as the thread had last committed them do not count."""
    own = [commit for index, commits in whole.timeline.own.items() if index <= move.index for commit in commits]
    changed = _changed(whole, head, arrived)
    return changed & _changed(whole, own[-1], arrived) if own else changed


def _turn_to_split_after(whole: Evidence, move: HeadMove) -> int | None:
    """The turn to split after for a move, or None.

    That is the one before the move's turn if that has no work before the move, or else the move's own if the work goes
    on later.
    """
    turns = [(index, whole.events.in_order[index][0]) for index in whole.writing]
    if move.turn and not any(turn == move.turn and index < move.index for index, turn in turns):
        return move.turn - 1
    return move.turn if any(turn > move.turn for _, turn in turns) else None


def _changed(whole: Evidence, before: Commit, after: Commit) -> set[str]:
    return set(whole.repository.trees.changed_files(before.id, after.id))


def _uses(events: Sequence[Event], paths: set[str]) -> bool:
    return any(any(map(e.names, paths)) if isinstance(e, ShellEvent) else e.path in paths for e in events)
