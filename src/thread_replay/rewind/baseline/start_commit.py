"""Choose the commit that a replay starts from, and look for what confirms one that had to be searched for."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise, takewhile

from thread_replay.records.overrides import Override
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.search import Clues, CommitSearch
from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.head_moves import HeadMove
from thread_replay.rewind.events.shown_head import shown_heads
from thread_replay.rewind.events.timeline import CLOCK_SLACK
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import START_EMPTY
from thread_replay.rewind.readiness.checks import Blocked
from thread_replay.rewind.repository import Commit

BY_FILES = "has the files as the transcript shows them"
BY_EARLIER_TURNS = "is where the turns before left off"
BY_GIT = "is where git showed HEAD to be"
BY_NEXT_COMMIT = "is the one that the thread's work was committed on"


def choose_start(
    evidence: Evidence, override: Override, earlier: Leftovers | None
) -> tuple[StartCommit | None, Evidence]:
    """Return the start commit, or None for an empty folder, and the evidence that counts from there.

    A replay cannot pull or reach another branch. So if the thread did that before its work, the replay starts where it
    led, and the evidence that comes back leaves out what the thread had seen until then.
    """
    if override.starts_empty:
        return None, evidence
    start, path_map = evidence.thread.start, evidence.path_map
    shown = next((each for each in shown_heads(evidence) if each.turn == 0), None)  # the person may move HEAD later
    previous = earlier.head if earlier else None
    in_checkout = path_map.is_original and not evidence.began_in
    clues = Clues(
        start.commit, start.subject, evidence.branch, previous, in_checkout, None, shown, earlier or Leftovers()
    )
    search = CommitSearch(evidence, clues)
    if override.baseline:
        return search.given(given_commit(evidence, override.baseline, "baseline")), evidence
    first = search.choose() if path_map.repo else None
    if first and (move := _move_before_work(evidence)):
        followed = evidence.following(move)
        if choice := commit_after(followed, move, first.commit):
            kept = first if choice.commit == first.commit and (first.source != "search" or first.continues) else choice
            return replace(kept, move=move, left_behind=first.commit), followed
    if first or (earlier and earlier.is_known and not earlier.head):
        return first, evidence
    shallow = evidence.repository.is_shallow
    message = f"{path_map.repo} {'is a shallow clone and ' * shallow}has no commit from before the thread."
    fetch = "Run `git fetch --unshallow` there." if shallow else "Or fetch its start and give that as `baseline`."
    raise Blocked("no_start_commit", message, fetch if shallow else f"{START_EMPTY} {fetch}")


def commit_after(evidence: Evidence, move: HeadMove, previous: Commit) -> StartCommit | None:
    """Where a move led, judged by the evidence from then on."""
    in_checkout = evidence.path_map.is_original and not evidence.path_map.worktrees
    clues = Clues(move.commit, None, move.tip_of, previous.id, in_checkout, made_by=move.command)
    return CommitSearch(evidence, clues).choose()


def _move_before_work(evidence: Evidence) -> HeadMove | None:
    """The last move before the first write. If it wrote nothing, the move after which it did the most."""
    # Resolving a conflict is work, and needs both sides.
    moves = list(takewhile(lambda move: not move.conflicted, evidence.head_moves))
    if not moves:
        return None
    if evidence.writing:
        return next((move for move in reversed(moves) if move.index <= evidence.writing[0]), None)
    bounds = pairwise([0, *(move.index for move in moves), len(evidence.events.in_order)])
    lengths = [end - first for first, end in bounds]
    return [None, *moves][lengths.index(max(lengths))]


def given_commit(evidence: Evidence, revision: str, override_name: str) -> Commit:
    """Return the commit that an override names, or block the task if there is none."""
    found = evidence.repository.git.commit(revision)
    if found is None:
        where = evidence.path_map.repo or "a folder outside git"
        raise Blocked(
            "unknown_commit", f"There is no commit {revision!r} in {where}.", f"Correct `overrides.{override_name}`."
        )
    return evidence.repository.named(found)[0]


def confirmation_of(
    choice: StartCommit, evidence: Evidence, uncommitted: Uncommitted, earlier: Leftovers
) -> str | None:
    """Return why a commit that was searched for is right, to follow "The start commit ...", or None."""
    commit = choice.commit
    shown = {path: seen for path, seen in evidence.first_seen.items() if seen.shows_content}
    unexplained = (uncommitted.files.keys() | uncommitted.missing) - earlier.written_at.keys()
    if unexplained.isdisjoint(shown):  # the files are as shown, but for the work of this turn and those before
        in_commit = evidence.repository.files(commit.id, shown)
        if any(seen.fits(in_commit[path]) for path, seen in shown.items()):
            return BY_FILES
        if choice.continues and earlier.is_confirmed:
            return BY_EARLIER_TURNS
    if any(commit.id.startswith(shown.commit) for shown in shown_heads(evidence)):
        return BY_GIT
    children = (each for each in evidence.timeline.since if each.parent == commit.id and _is_as_made(each))
    if any(_took_the_work(child, evidence, uncommitted.files) for child in children):
        return BY_NEXT_COMMIT
    return None


def _is_as_made(commit: Commit) -> bool:
    """Whether a commit is still on the parent that it was made on: it is no merge, and was not rebased."""
    return not commit.is_merge and commit.committed - commit.authored <= CLOCK_SLACK


def _took_the_work(child: Commit, evidence: Evidence, restored: Collection[str]) -> bool:
    """Whether it holds the thread's work, and no file that the thread neither wrote nor began with.

    Such a file could be earlier work that was squashed into it, and which the replay would then lack.
    """
    if evidence.head_moves:
        return False
    if child in evidence.timeline.own_commits:
        return True
    changes, first_seen = evidence.repository.changes([child])[child.id], evidence.first_seen
    known = {*restored, *evidence.events.written}
    holds_work = any(first_seen[each.path].holds_work(each.after) for each in changes if each.path in first_seen)
    return holds_work and all(any(covers(pattern, each.path) for pattern in known) for each in changes)
