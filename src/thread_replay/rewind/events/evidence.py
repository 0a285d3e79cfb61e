"""Everything that the baseline and the reference are worked out from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thread_replay.agents.transcripts.actions import Read
from thread_replay.agents.transcripts.threads import Thread, epoch
from thread_replay.rewind.events.file_events import Event, FileEvents, ShellEvent, written_by
from thread_replay.rewind.events.first_seen import FirstSeen, first_seen_in
from thread_replay.rewind.events.head_moves import HeadMove, head_moves, with_persons_moves
from thread_replay.rewind.events.reading import file_events
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.repository import Repository


@dataclass(frozen=True)
class Evidence:
    """What a thread's transcript and its repository tell of its files."""

    thread: Thread
    path_map: PathMap
    repository: Repository
    events: FileEvents
    began: float
    """The moment whose files are wanted: the first prompt, or a move of HEAD."""
    branch: str | None
    status: dict[str, str] | None
    """Git's whole status at that moment, where the agent recorded it. Paths are from the thread's folder."""
    began_in: Path | None = None
    """The other worktree that the turns before had gone to work in."""

    @classmethod
    def of(
        cls, thread: Thread, path_map: PathMap, repository: Repository, branch: str | None, worktree: Path | None = None
    ) -> Evidence:
        """Read a thread's events. `branch` and `worktree` are where the turns before this thread left off."""
        events = file_events(thread.turns, path_map, worktree, reads_by_shell=thread.reads_by_shell)
        if path_map.is_original and not path_map.worktrees and thread.turns[1:]:
            events = with_persons_moves(events, thread, repository.reflog("HEAD"))
        return cls(
            thread, path_map, repository, events, epoch(thread.started_at), branch, thread.start.uncommitted, worktree
        )

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.repository, self.events, self.began)

    @cached_property
    def first_seen(self) -> dict[str, FirstSeen]:
        return first_seen_in(self.events)

    @cached_property
    def head_moves(self) -> list[HeadMove]:
        return head_moves(self.events, self.branch)

    @cached_property
    def writing(self) -> list[int]:
        """The index of each event that commits, or writes a file which git does not ignore."""
        ignored = self.repository.ignored(filter(None, self.events.written))
        return [
            index
            for index, (_, event) in enumerate(self.events.in_order)
            if set(written_by(event)) - ignored or (isinstance(event, ShellEvent) and event.effects.commits)
        ]

    def after(self, move: HeadMove) -> Evidence:
        """Return the evidence of only what came after a move."""
        events = replace(self.events, in_order=self.events.in_order[move.index + 1 :])
        return replace(self, events=events, began=move.at, branch=move.branch, status=None)

    def following(self, move: HeadMove) -> Evidence:
        """The whole thread, as if it had begun where a move led: without its readings and moves until then."""
        earlier, later = self.events.in_order[: move.index + 1], self.events.in_order[move.index + 1 :]
        kept = [(turn, _without_moves(event)) for turn, event in earlier if not isinstance(event, Read)]
        # Uncommitted files come along to another branch, but not past a stash or into a new worktree.
        is_stale = any(e.effects.resets or e.effects.enters_worktree for _, e in earlier if isinstance(e, ShellEvent))
        events = replace(self.events, in_order=[*kept, *later], start=len(kept) if is_stale else 0)
        return replace(self, events=events, began=move.at, branch=move.branch, status=None if is_stale else self.status)


def _without_moves(event: Event) -> Event:
    if not isinstance(event, ShellEvent):
        return event
    return replace(event, effects=replace(event.effects, switches=[], resets=False, discards_to=None))
