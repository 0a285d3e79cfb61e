"""Where earlier turns left HEAD and the files, for the turn, the chunk or the fork that follows them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.baseline.uncommitted import Uncommitted
from thread_replay.rewind.events.file_events import ShellEvent, covers
from thread_replay.rewind.events.timeline import CLOCK_SLACK, Timeline
from thread_replay.rewind.reference.outcome import FileOutcome
from thread_replay.rewind.repository import Change, Commit, Files, Repository

MOST_COMMITS = 200


@dataclass(frozen=True)
class Leftovers:
    head: str | None = None
    """The last commit that they were on and that still exists as it was. `files` hold the work of any after it."""
    files: Files = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    """Changed in a way that is not known."""
    written_at: dict[str, float] = field(default_factory=dict)
    head_moved: bool = False
    """They went on from `head` to another branch, or pulled."""
    is_known: bool = True
    """False where they could not be rewound. Otherwise no `head` means a folder without commits."""
    is_confirmed: bool = False
    """`head` is more than a guess."""
    warning: str | None = None
    """Why `head` may be the wrong commit."""
    replaced: frozenset[str] = frozenset()
    """The short hashes of their commits that are gone or were rewritten."""

    @classmethod
    def of(
        cls, outcome: FileOutcome, timeline: Timeline, start: StartCommit | None, restored: Uncommitted
    ) -> Leftovers:
        written = {path: track for path, track in outcome.tracker.tracks.items() if track.written_at}
        missing = (restored.missing - written.keys()) | set(outcome.unseen)
        missing |= (inner := timeline.events.in_inner_repositories) - timeline.repository.ignored(inner)
        intact = [
            (index, commit)
            for index, commits in timeline.own.items()
            for commit in commits
            if commit.committed <= timeline.ended + CLOCK_SLACK
        ]
        index, head = intact[-1] if intact else (0, start.commit if start else None)
        later = [event for _, event in timeline.events.in_order[index:] if isinstance(event, ShellEvent)]
        return cls(
            head=head.id if head else None,
            files=restored.files | {path: track.text for path, track in written.items()},
            missing=missing,
            written_at=dict.fromkeys([*restored.files, *missing], timeline.began)
            | {path: track.written_at for path, track in written.items()},
            head_moved=any(shell.effects.switches for shell in later),
            is_confirmed=bool(intact or (start and start.is_confirmed)),
            warning=start.warning if start and not intact else None,
            replaced=frozenset(name for shell in later for name in shell.command.commits)
            | (start.replaced if start else frozenset()),
        )

    def on(self, repository: Repository, commit: str | None, moved_by: float | None) -> Uncommitted:
        """The files that are still uncommitted on `commit`: no ancestor of it has changed them since.

        If HEAD may have moved by the time `moved_by`, a file committed on another branch until then stayed there.
        """
        pending = set(self.written_at)
        if commit == self.head and not self.head_moved and (last := repository.commit(commit)):
            moved_by = None
            if last.committed < min(self.written_at.values(), default=0):
                return Uncommitted(dict(self.files), set(self.missing))
        if commit and pending:
            for each, change in self._changes(repository, commit):
                written_before = (name for name in pending if self.written_at[name] < each.authored)
                pending -= {name for name in written_before if covers(name, change.path)}
        if moved_by and pending:
            elsewhere = self._changes(repository, f"--min-age={int(moved_by)}", "--all", "--reflog")
            pending -= {c.path for _, c in elsewhere if c.path in self.files and c.after == self.files[c.path]}
        return Uncommitted({path: text for path, text in self.files.items() if path in pending}, self.missing & pending)

    def _changes(self, repository: Repository, *revisions: str) -> Iterator[tuple[Commit, Change]]:
        since = f"--max-age={int(min(self.written_at.values()))}"
        commits = [
            each for each in repository.commits(since, f"--max-count={MOST_COMMITS}", *revisions) if not each.is_stash
        ]
        changes = repository.changes(
            commits, [path if "*" in path else f":(literal){path}" for path in self.written_at]
        )
        return ((each, change) for each in commits for change in changes[each.id])
