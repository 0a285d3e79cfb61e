"""Whether a start commit that was found, and not recorded, is more than a guess."""

from collections.abc import Collection

from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.shown_head import shown_heads
from thread_replay.rewind.events.timeline import CLOCK_SLACK
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.repository import Commit

BY_FILES = "has the files as the transcript shows them"
BY_EARLIER_TURNS = "is where the turns before left off"
BY_GIT = "is where git showed HEAD to be"
BY_NEXT_COMMIT = "is the one that the thread's work was committed on"


def confirmation_of(
    choice: StartCommit, evidence: Evidence, uncommitted: Uncommitted, earlier: Leftovers
) -> str | None:
    """What confirms it, to follow "The start commit ..."."""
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
    """A rebased commit has a parent that it was not made on."""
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
