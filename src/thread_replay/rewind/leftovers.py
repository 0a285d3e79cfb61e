"""What earlier turns left uncommitted for the chunk or the fork that follows them."""

from __future__ import annotations

from dataclasses import dataclass, field

from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.reference.outcome import Outcome
from thread_replay.rewind.repository import Files, Repository

MOST_COMMITS = 200


@dataclass(frozen=True)
class Leftovers:
    head: str | None = None
    files: Files = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    """Changed in a way that is not known."""
    written_at: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, outcome: Outcome, timeline: Timeline, commit: str | None, restored: Uncommitted) -> Leftovers:
        written = {path: track for path, track in outcome.tracker.tracks.items() if track.written_at}
        missing = (restored.missing - written.keys()) | set(outcome.unseen)
        return cls(
            head=timeline.own_commits[-1].id if timeline.own_commits else commit,
            files=restored.files | {path: track.text for path, track in written.items()},
            missing=missing,
            written_at=dict.fromkeys([*restored.files, *missing], timeline.began)
            | {path: track.written_at for path, track in written.items()},
        )

    def on(self, repository: Repository, commit: str | None) -> Uncommitted:
        """Those that `commit` and its ancestors have not taken over since they were written."""
        pending = set(self.written_at)
        if commit and pending:
            since = f"--max-age={int(min(self.written_at.values()))}"
            commits = repository.commits(since, f"--max-count={MOST_COMMITS}", commit)
            changes = repository.changes(commits, [path if "*" in path else f":(literal){path}" for path in pending])
            for each in commits:
                paths = [change.path for change in changes[each.id]]
                pending -= {
                    name
                    for name in pending
                    if each.authored > self.written_at[name] and any(covers(name, path) for path in paths)
                }
        return Uncommitted({path: text for path, text in self.files.items() if path in pending}, self.missing & pending)
