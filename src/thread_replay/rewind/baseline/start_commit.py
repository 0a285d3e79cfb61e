"""Choose the commit that a replay starts from: the person's override, or else the one that the thread worked on."""

from dataclasses import replace
from itertools import pairwise, takewhile

from thread_replay.records.overrides import Override
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.search import Clues, CommitSearch
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.head_moves import HeadMove
from thread_replay.rewind.events.shown_head import shown_heads
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.locate.finding import START_EMPTY
from thread_replay.rewind.readiness.checks import Blocked
from thread_replay.rewind.repository import Commit


def choose_start(
    evidence: Evidence, override: Override, earlier: Leftovers | None
) -> tuple[StartCommit | None, Evidence]:
    """No commit stands for an empty folder.

    A replay cannot pull or reach another branch. So if the thread did that before its work, the replay starts where
    it led, and the evidence that comes back leaves out what the thread had seen until then.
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
    shallow = (evidence.repository.common_folder / "shallow").exists()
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
    found = evidence.repository.git.commit(revision)
    if found is None:
        where = evidence.path_map.repo or "a folder outside git"
        raise Blocked(
            "unknown_commit", f"There is no commit {revision!r} in {where}.", f"Correct `overrides.{override_name}`."
        )
    return evidence.repository.named(found)[0]
