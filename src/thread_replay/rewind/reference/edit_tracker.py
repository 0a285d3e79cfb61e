"""Follow each file through a thread, keeping the agent's changes apart from everyone else's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from thread_replay.agents.transcripts.actions import Edit, Read
from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.file_events import ShellEvent, covers
from thread_replay.rewind.events.first_seen import same_when_read
from thread_replay.rewind.events.text_changes import edited, only_reformatted
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.repository import Change, Files


@dataclass
class TrackedFile:
    """One file, as the thread goes on.

    `text` is its content now, and `anchor` its content when someone else last changed it. `credited` is `start` plus
    the agent's work until then. So all of the agent's work is `credited`, plus the change from `anchor` to `text`.
    """

    start: str | None
    text: str | None
    anchor: str | None
    credited: str | None
    versions: set[int]
    """The hash of each content that it has had."""
    seen: int = -1
    """The index of the event at which `text` was last known to be right."""
    written_at: float = 0
    uncommitted_edits: bool = False
    lost: list[Edit] = field(default_factory=list)
    """Edits since `seen` that could not be followed."""

    def has_been(self, text: str | None) -> bool:
        return hash(text) in self.versions


class EditTracker:
    """Follows every file through a thread's events."""

    def __init__(self, timeline: Timeline, head: str | None, restored: Files) -> None:
        """Begin with the files as in the commit `head`, but for the `restored` ones."""
        events = timeline.events
        self.timeline, self.repository, self.events = timeline, timeline.repository, events
        self._head, self._restored = head, restored
        self.tracks: dict[str, TrackedFile] = {}
        self.by_person: set[str] = set()
        self.used_edits = False
        self.committed: set[str] = set()
        """The files whose content came from a commit."""
        self.heads = [head] if head else []
        """`head`, and the thread's own commits on it so far."""
        self._discarded_at: dict[str, int] = {}
        self._shells = [
            (index, event) for index, (_, event) in enumerate(events.in_order) if isinstance(event, ShellEvent)
        ]
        moved = [name for shell in events.shells for move in shell.effects.moves for name in move if name]
        reverted = [name for shell in events.shells for name in shell.effects.reverts if name]
        self.open([*events.paths, *moved, *reverted, *(edit.moved_to for edit in events.edits if edit.moved_to)])

    def open(self, paths: Sequence[str]) -> None:
        """Begin to follow these files."""
        for path, committed in self.repository.files(self._head, (p for p in paths if p not in self.tracks)).items():
            text = self._restored.get(path, committed)
            self.tracks[path] = TrackedFile(text, text, text, text, {hash(text)})

    def follow(self, index: int) -> None:
        """Apply the event with this index to the files."""
        event = self.events.in_order[index][1]
        if isinstance(event, Edit):
            self._edit(event, index)
        elif isinstance(event, ShellEvent):
            for old, new in event.effects.moves:
                self._move(old, new, index, epoch(event.at))
            if event.effects.reverts:
                self._revert(event, index)
            if event.effects.discards_to and event.command.succeeded:
                self._discard(event, index)
        elif event.whole:
            self._read(event, index)

    def take_commit(self, change: Change, index: int, at: float) -> None:
        """Take in a file as a commit shows it, with what commands did. A rebased one may have others' work too."""
        track = self.tracks[change.path]
        if not track.has_been(change.before) and change.after != track.text:
            if track.uncommitted_edits and not track.lost:
                track.seen, track.uncommitted_edits = index, False
                return
            self._changed_by_others(track, change.before)
        if track.uncommitted_edits and not track.lost and self._author(change.path, change.after, index) == "person":
            self._saw(change.path, change.after, index)
        self.committed.add(change.path)
        self._set(track, change.after, index, at)
        track.uncommitted_edits = False

    def shells_since_seen(self, path: str, until: int) -> list[ShellEvent]:
        seen = self.tracks[path].seen if path in self.tracks else -1
        # A command that commits a file and then pulls may have changed it after that commit showed it.
        return [shell for at, shell in self._shells if seen < at <= until or (at == seen and shell.effects.switches)]

    def work(self) -> Files:
        """The files that the agent changed, as they would be had nobody else touched them."""
        results = {path: self._credit(track) for path, track in self.tracks.items()}
        return {path: text for path, text in results.items() if text != self.tracks[path].start}

    def maybe_discarded(self) -> list[str]:
        """Work that a reset or a stash may have undone, and that was not seen afterwards."""
        return [path for path in self.work() if self.tracks[path].seen < self._discarded_at.get(path, -1)]

    def _read(self, read: Read, index: int) -> None:
        track = self.tracks[read.path]
        if same_when_read(read.text, track.text):
            self._saw(read.path, track.text, index)
        elif track.written_at or any(shell.names(read.path) for shell in self.shells_since_seen(read.path, index)):
            self._saw(read.path, read.text, index)

    def _edit(self, edit: Edit, index: int) -> None:
        track = self.tracks[edit.path]
        if edit.before is not None:
            self._saw(edit.path, edit.before, index)
        elif (brought := self._brought_by_git(edit, index)) is not None:
            self._saw(edit.path, brought, index)
        after = edited(None if edit.created else track.text, edit)
        if after is None and not edit.deleted:
            track.lost.append(edit)
            return
        # A change to a part of the file says nothing of what commands did to the rest.
        is_whole = edit.before is not None or edit.after is not None or edit.deleted
        self._set(track, after, index if is_whole else None, epoch(edit.at))
        track.uncommitted_edits = self.used_edits = True
        if edit.moved_to:
            self._move(edit.path, edit.moved_to, index, epoch(edit.at))

    def _brought_by_git(self, edit: Edit, index: int) -> str | None:
        """Where a patch fits only because a pull or a branch change replaced the file, the version that it found."""
        track, shells = self.tracks[edit.path], self.shells_since_seen(edit.path, index)
        if not edit.replacements or edit.created or track.lost or edited(track.text, edit) is not None:
            return None
        if not any(shell.effects.switches for shell in shells):
            return None
        versions = self.timeline.versions(edit.path, epoch(edit.at))
        return next((text for text in versions if edited(text, edit) is not None), None)

    def _move(self, old: str, new: str | None, index: int, at: float) -> None:
        for path, track in list(self.tracks.items()):
            if not covers(old, path) or track.text is None or (new and "*" in old + new):
                continue
            if new:
                into_folder = any(name.startswith(f"{new}/") for name in self._restored) or bool(
                    self._head and self.repository.is_folder(self._head, new)
                )
                target = f"{new}/{old.rpartition('/')[2]}" if into_folder else new
                target += path.removeprefix(old)
                self.open([target])
                self._set(self.tracks[target], track.text, index, at)
            self._set(track, None, index, at)

    def _revert(self, shell: ShellEvent, index: int) -> None:
        """Follow `git restore`, unless something was staged or HEAD moved, which hides what it restores from."""
        earlier = [each for at, each in self._shells if at <= index]
        staged = any("git add" in each.command.text and not each.effects.commits for each in earlier)
        if staged or not self._knows_head(earlier) or shell.effects.commits:
            return
        paths = [path for path in self.tracks if any(covers(name, path) for name in shell.effects.reverts)]
        for path, text in self.repository.files(self.heads[-1], paths).items():
            if text is not None and (len(self.heads) == 1 or self.tracks[path].has_been(text)):
                self._set(self.tracks[path], text, index, epoch(shell.at))

    def _discard(self, shell: ShellEvent, index: int) -> None:
        """Follow a hard reset, or a stash that is never taken back, to HEAD or to one of its ancestors."""
        if "stash" in shell.command.text and any(each.effects.unstashes for at, each in self._shells if at >= index):
            return
        written = [path for path, track in self.tracks.items() if track.written_at]
        self._discarded_at |= dict.fromkeys(written, index)
        back = re.fullmatch(r"HEAD(?:[~^](\d?))?", shell.effects.discards_to or "")
        steps = len(self.heads) if back is None else 0 if back[1] is None else int(back[1] or 1)
        if steps >= len(self.heads) or not self._knows_head([each for at, each in self._shells if at < index]):
            return
        for path, text in self.repository.files(self.heads[-1 - steps], written).items():
            if text is None and path not in self.committed:
                del self._discarded_at[path]  # git leaves an untracked file alone
            elif self.tracks[path].has_been(text):
                self._set(self.tracks[path], text, index, epoch(shell.at))

    def _knows_head(self, shells: Sequence[ShellEvent]) -> bool:
        commits = sum(shell.effects.commits for shell in shells)
        return commits == len(self.heads) - 1 and not any(shell.effects.moves_head for shell in shells)

    def _saw(self, path: str, text: str | None, index: int) -> None:
        """Take in a file's true content, and credit any difference to whoever made it."""
        track = self.tracks[path]
        author = self._author(path, text, index)
        if author != "agent":
            self._changed_by_others(track, text)
            self.by_person |= {path} if author == "person" else set()
        self._set(track, text, index, epoch(self.events.in_order[index][1].at))

    def _author(self, path: str, text: str | None, index: int) -> Literal["agent", "person", "git"]:
        """Who made the file differ from what we last knew: the agent, the person, or git by moving HEAD."""
        track, ordered = self.tracks[path], self.events.in_order
        shells = self.shells_since_seen(path, index)
        head_moved = any(shell.effects.moves_head for shell in shells)
        writing = [shell for shell in shells if shell.names(path) and not (head_moved and shell.effects.reverts)]
        if text == track.text or track.lost or writing:
            return "agent"
        if head_moved:
            return "agent" if track.has_been(text) else "git"  # a stash or a reset can undo its own work
        same_turn = ordered[index][0] == (ordered[track.seen][0] if track.seen >= 0 else 0)
        could_format = self.events.has_hooks or any(shell.effects.opaque for shell in shells)
        only_formatted = could_format and only_reformatted(track.text, text)
        had_the_means = self.events.may_have_made(Change(path, track.text, text), shells)
        return "agent" if (same_turn and had_the_means) or only_formatted else "person"

    def _changed_by_others(self, track: TrackedFile, text: str | None) -> None:
        track.credited = self._credit(track)
        track.anchor = track.text = text
        track.versions.add(hash(text))

    def _credit(self, track: TrackedFile) -> str | None:
        """Return a file with all of the agent's work on it, and nobody else's."""
        if track.text == track.anchor:
            return track.credited
        if track.credited == track.anchor or track.credited is None or track.anchor is None or track.text is None:
            return track.text
        return self.repository.merged(track.credited, track.anchor, track.text)

    @staticmethod
    def _set(track: TrackedFile, text: str | None, seen: int | None, at: float) -> None:
        if text != track.text:
            track.text, track.written_at = text, max(at, 1)
            track.versions.add(hash(text))
        if seen is not None:
            track.seen, track.lost = seen, []
