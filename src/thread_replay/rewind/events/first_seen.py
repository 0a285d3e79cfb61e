"""What the transcript shows of each file before the thread changed it."""

from dataclasses import dataclass, field

from thread_replay.agents.transcripts.actions import Edit, Read
from thread_replay.rewind.events.file_events import FileEvents, ShellEvent
from thread_replay.rewind.events.text_changes import edited
from thread_replay.rewind.repository import Change

_DISTINCTIVE_LENGTH = 8


@dataclass
class FirstSeen:
    """The reading or edit that shows one file as the thread found it."""

    event: Edit | Read
    turn: int
    shells: list[ShellEvent]
    """The commands that ran before it."""
    edits: list[Edit] = field(default_factory=list)
    """The thread's edits of this file, in order."""

    @property
    def text(self) -> str | None:
        """The whole file, where it was recorded."""
        event = self.event
        if isinstance(event, Edit) or not event.whole:
            return event.before if isinstance(event, Edit) else None
        exact = self.edits[0].before if self.edits else None  # a reading may lack the last line end
        return exact if same_when_read(event.text, exact) else event.text

    @property
    def absent(self) -> bool:
        return isinstance(self.event, Edit) and self.event.created

    @property
    def shows_content(self) -> bool:
        return self.text is not None or isinstance(self.event, Read) or bool(self.event.replacements)

    @property
    def after_head_moved(self) -> bool:
        return any(shell.effects.moves_head for shell in self.shells)

    def fits(self, text: str | None) -> bool:
        """Whether the file could have been `text`, where None means that it did not exist."""
        event = self.event
        if self.absent or text is None:
            return text is None and (self.absent or not self.shows_content)
        if isinstance(event, Read):
            return (
                same_when_read(event.text, _as_agents_read(text))
                if event.whole
                else event.text.lstrip("\ufeff") in text
            )
        if event.before is not None:
            return event.before in (text, _as_agents_read(text))
        return not event.replacements or edited(text, event) is not None

    def fits_in_place(self, text: str | None) -> bool:
        """Whether the first patch fits at the very lines that it names, which is much stronger than fitting at all."""
        hunks = self.edits[0].replacements if self.edits else []
        lines = (text or "").split("\n")
        return bool(hunks) and all(
            hunk.line and hunk.old and "\n".join([*lines[hunk.line - 1 :], ""]).startswith(hunk.old) for hunk in hunks
        )

    def is_superseded_by(self, event: Edit | Read, turn: int, shells: list[ShellEvent], events: FileEvents) -> bool:
        """Whether a later event shows the starting file better.

        Anything replaces a reading of part of the file. An edit replaces a whole reading if someone else changed the
        file in between. Its prompt is then about the changed file, so a replay needs that one.
        """
        if self.edits or (isinstance(self.event, Read) and not self.event.whole):
            return not self.edits
        if isinstance(event, Read) or (self.fits(event.before) if event.before else _could_follow(event, self.text)):
            return False
        between, change = shells[len(self.shells) :], Change(event.path, self.text, event.before)
        only_if_named = event.before is None or any(shell.effects.switches for shell in between)
        if any(shell.names(event.path) if only_if_named else shell.may_have_made(change) for shell in between):
            return False
        return not events.has_gaps or turn > self.turn or any(shell.effects.moves_head for shell in between)

    def holds_work(self, text: str | None) -> bool:
        """Whether a version of the file has something that the thread wrote into it."""
        if text is None:
            return self.shows_content and any(edit.deleted for edit in self.edits)
        if self.absent:
            return True
        if self.text is not None and self.fits(text):
            return False
        before = distinctive_lines(self.text or "")
        added: set[str] = set()
        for edit in self.edits:
            before |= lines_replaced(edit) - added
            added |= lines_written(edit) - before
        if self.edits and self.edits[0].replacements and self.fits(text):
            # The first edit is not in it, so lines in common are chance. Only a whole later edit counts.
            changes = (each for edit in self.edits for each in edit.replacements)
            return any(each.new in text and added & distinctive_lines(each.new) for each in changes)
        results = (edit.after or edited(edit.before, edit) for edit in self.edits)
        return len(added & distinctive_lines(text)) * 2 > len(added) or text in results


def first_seen_in(events: FileEvents) -> dict[str, FirstSeen]:
    """Each file as the thread found it."""
    found: dict[str, FirstSeen] = {}
    shells: list[ShellEvent] = []
    arrivals: set[str | None] = set()
    for turn, event in events.in_order:
        if isinstance(event, ShellEvent):
            shells = [*shells, event]
            continue
        first = found.get(event.path)
        if event.path not in arrivals and (not first or first.is_superseded_by(event, turn, shells, events)):
            first = found[event.path] = FirstSeen(event, turn, shells)
        if isinstance(event, Edit):
            arrivals.add(event.moved_to)
            if first:
                first.edits.append(event)
    return found


def _could_follow(edit: Edit, text: str | None) -> bool:
    return not edit.replacements or edited(text, edit) is not None


def same_when_read(read: str, text: str | None) -> bool:
    """Whether a reading shows this text. The tool drops a byte-order mark, and in some versions the last line end."""
    return text is not None and read.strip("\ufeff\n") == text.strip("\ufeff\n")


def _as_agents_read(text: str) -> str:
    """Return a text as agents record it, with replacement characters for bytes that are not UTF-8."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="replace")


def distinctive_lines(text: str) -> set[str]:
    """The lines that are long enough for a match to mean something."""
    return {line for line in map(str.strip, text.split("\n")) if len(line) >= _DISTINCTIVE_LENGTH}


def lines_replaced(edit: Edit) -> set[str]:
    return distinctive_lines("\n".join(each.old for each in edit.replacements))


def lines_written(edit: Edit) -> set[str]:
    return distinctive_lines("\n".join([edit.after or "", *(each.new for each in edit.replacements)]))
