"""What a thread did to the files: its edits, its own commits, and later commits that show what its commands wrote."""

from collections.abc import Collection
from dataclasses import dataclass

from thread_replay.rewind.events.file_events import ShellEvent, covers
from thread_replay.rewind.events.text_changes import explains, only_reformatted
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.reference.edit_tracker import EditTracker
from thread_replay.rewind.repository import DAY, Change, Files

COMMITTED_WITHIN = 7 * DAY
MOST_LATER_COMMITS = 200


@dataclass(frozen=True)
class FileOutcome:
    """The files as a thread left them."""

    tracker: EditTracker
    unseen: list[str]
    """Files or patterns that the thread wrote, to an effect that neither the transcript nor git shows."""


def outcome_of(timeline: Timeline, head: str | None, restored: Files, not_ours: Collection[str]) -> FileOutcome:
    """Follow the events from the commit `head` with the `restored` files. `not_ours` hold the person's changes."""
    events, repository = timeline.events, timeline.repository
    tracker = EditTracker(timeline, head, restored)
    changes = repository.changes(timeline.own_commits)
    tracker.open([change.path for each in changes.values() for change in each])
    for index in range(len(events.in_order)):
        tracker.follow(index)
        for commit in timeline.own.get(index, ()):
            tracker.heads.append(commit.id)
            for change in changes[commit.id]:
                # `git add -A` also takes the person's changes.
                is_incidental = any(covers(name, change.path) for name in not_ours)
                if not is_incidental or tracker.tracks[change.path].lost:
                    tracker.take_commit(change, index, commit.authored)
    if _unsure(tracker, timeline):
        _take_later_commits(tracker, timeline, {head, *(commit.id for commit in timeline.own_commits)})
    changed = {pattern for shell in events.shells for pattern in shell.effects.changes}
    # A file that it edited and then ran a formatter on lacks nothing but that formatting.
    formatted = {path for path, track in tracker.tracks.items() if track.written_at and not track.lost} - changed
    return FileOutcome(tracker, [path for path in _unsure(tracker, timeline) if path not in formatted])


def _unsure(tracker: EditTracker, timeline: Timeline) -> list[str]:
    """The paths and patterns that were written after their content was last seen."""
    unsure = {path for path, track in tracker.tracks.items() if track.lost}
    last_commit = max((index for index, commits in timeline.own.items() if commits), default=-1)
    for index, (_, event) in enumerate(timeline.events.in_order):
        if isinstance(event, ShellEvent) and index > last_commit:
            for pattern in event.effects.writes:
                seen = (track.seen >= index for path, track in tracker.tracks.items() if covers(pattern, path))
                removed = any(covers(old, pattern) for s in timeline.events.shells for old, _ in s.effects.moves)
                is_gone = removed and pattern in tracker.tracks and tracker.tracks[pattern].text is None
                if not any(seen) and not is_gone:
                    unsure.add(pattern or "*")
    return sorted(unsure | ({"*"} if timeline.events.lost_edits_at > last_commit else set()))


def _take_later_commits(tracker: EditTracker, timeline: Timeline, heads: set[str | None]) -> None:
    """Take the content of unseen files from the person's later commits.

    Only the first later change to a file counts, and only if it is the change that the thread describes.
    """
    end, ended = len(timeline.events.in_order), timeline.ended
    own, until = timeline.own_commits, ended + COMMITTED_WITHIN
    timely = (commit for commit in timeline.since if int(timeline.began) <= commit.authored <= until)
    later = [commit for commit in timely if not commit.is_merge and commit not in own][:MOST_LATER_COMMITS]
    judged: set[str] = set()
    changes = tracker.repository.changes(later, _unsure(tracker, timeline))
    for commit in later:
        fresh = [change for change in changes[commit.id] if change.path not in judged]
        tracker.open([change.path for change in fresh])
        moved = [change.before or "" for change in fresh if change.after is None]
        for change in fresh:
            if tracker.tracks[change.path].has_been(change.before):
                judged.add(change.path)
                if _is_described(change, tracker, moved, is_next=commit.parent in heads):
                    tracker.take_commit(change, end - 1, ended)


def _is_described(change: Change, tracker: EditTracker, moved: list[str], *, is_next: bool) -> bool:
    """Whether a later commit's change is the one that the thread's commands or lost edits describe."""
    track = tracker.tracks[change.path]
    shells = tracker.shells_since_seen(change.path, len(tracker.events.in_order))
    naming = [shell for shell in shells if shell.names(change.path)]
    if not naming and not track.lost:
        return False
    by_name = any(covers(name, change.path) for s in naming for name in s.effects.writes if name and "*" not in name)
    if not (by_name or track.lost or is_next):  # a pattern fits too much of what others go on to commit
        return False
    sources = [shell.command.text for shell in naming]
    sources += (each.new for edit in track.lost for each in edit.replacements)
    if change.after is None:
        return any(covers(old, change.path) for shell in naming for old, _ in shell.effects.moves)
    if change.after in moved or change.after == track.text:
        return True
    if not sources or only_reformatted(track.text, change.after):
        return is_next  # there are no words to compare, as when an import lost the edit
    return explains(sources, track.text, change.after)
