"""A thread's actions on the files of one repository, in order, with paths as git names them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from thread_replay.history.actions import Command, Edit, Read, Replacement
from thread_replay.rewind.events.command_effects import Effects
from thread_replay.rewind.repository import Change

_WORD = re.compile(r"\w+")
_MOST_TIDIED_WORDS = 3


@dataclass(frozen=True)
class ShellEvent:
    command: Command
    effects: Effects

    def names(self, path: str) -> bool:
        """Whether the command says that it writes `path`."""
        return any(covers(pattern, path) for pattern in self.effects.writes)

    def may_have_made(self, change: Change) -> bool:
        effects = self.effects
        if effects.generates or self.names(change.path) or any(covers(n, change.path) for n in effects.executables):
            return True
        if not (effects.opaque or effects.commits) or None in (change.before, change.after):
            return False
        return len(_new_words(change.before, change.after)) <= _MOST_TIDIED_WORDS  # by a linter, or a commit's hook


Event = Edit | Read | ShellEvent


@dataclass
class FileEvents:
    in_order: list[tuple[int, Event]] = field(default_factory=list)
    """Each with the index of its turn."""
    outside: list[str] = field(default_factory=list)
    """The paths it used in other projects."""
    edited_outside: bool = False
    has_gaps: bool = False
    """It used subagents or MCP servers, which can write files without leaving a record."""
    start: int = 0
    """The index from which commands show the files that the work began with."""

    @property
    def edits(self) -> list[Edit]:
        return [event for _, event in self.in_order if isinstance(event, Edit)]

    @property
    def shells(self) -> list[ShellEvent]:
        return [event for _, event in self.in_order if isinstance(event, ShellEvent)]

    @property
    def before_writing(self) -> Iterator[ShellEvent]:
        """The commands that ran before it wrote anything or moved HEAD, and so showed the files that it began with."""
        for _, event in self.in_order[self.start :]:
            if isinstance(event, Edit):
                return
            if isinstance(event, ShellEvent):
                if event.effects.writes or event.effects.generates or event.effects.moves_head:
                    return
                yield event

    @property
    def written(self) -> set[str]:
        """The paths and patterns that it says it wrote."""
        edited = {path for edit in self.edits for path in (edit.path, edit.moved_to) if path}
        return edited | {pattern for shell in self.shells for pattern in shell.effects.writes}

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(event.path for _, event in self.in_order if not isinstance(event, ShellEvent)))

    def may_have_made(self, change: Change, shells: Sequence[ShellEvent]) -> bool:
        """Whether the thread, running these commands, could be behind a change that no edit of its shows."""
        return self.has_gaps or any(shell.may_have_made(change) for shell in shells)

    def made_executable(self, paths: Iterable[str]) -> list[str]:
        patterns = [pattern for shell in self.shells for pattern in shell.effects.executables]
        return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def covers(pattern: str, path: str) -> bool:
    """Whether a path, a folder or a glob from a command includes `path`."""
    return pattern in ("", path) or path.startswith(f"{pattern}/") or ("*" in pattern and fnmatchcase(path, pattern))


def edited(text: str | None, edit: Edit) -> str | None:
    """The file after an edit that does not delete it, or None where the edit does not fit or its content was lost."""
    if edit.after is not None or not (edit.replacements or edit.moved_to):
        return edit.after
    if text is None and not edit.created:
        return None
    result: str | None = text or ""
    position = shift = 0
    for each in edit.replacements:
        if result is not None and each.line is None:
            result = _replaced(result, each)
        elif result is not None:
            result, position = _patched(result, each, each.line and each.line + shift, position)
            shift += each.new.count("\n") - each.old.count("\n")
    return result


def _replaced(text: str, replacement: Replacement) -> str | None:
    old, new = replacement.old, replacement.new
    if not old or old not in text:
        return None if old or text.strip() else new
    if not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"  # Claude Code takes the line end with what it deletes
    return text.replace(old, new, -1 if replacement.everywhere else 1)


def _patched(text: str, hunk: Replacement, line: int | None, position: int) -> tuple[str | None, int]:
    """Apply a hunk where it fits nearest to `line`, or else at the first place from `position` on."""
    lines, old = _lines(text), _lines(hunk.old)
    bare, wanted = [each.rstrip() for each in lines], [each.rstrip() for each in old]
    places = [at for at in range(position, len(lines) + 1) if bare[at : at + len(old)] == wanted]
    if not places:
        return None, position
    at = min(places, key=lambda at: abs(at + 1 - line)) if line else places[0 if old else -1]
    return "".join([*lines[:at], hunk.new, *lines[at + len(old) :]]), at + hunk.new.count("\n")


def _lines(text: str) -> list[str]:
    """`splitlines` would also split at form feeds and Unicode separators."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _new_words(before: str | None, after: str | None) -> set[str]:
    return set(Counter(_WORD.findall(after or "")) - Counter(_WORD.findall(before or "")))


def only_reformatted(before: str | None, after: str | None) -> bool:
    return None not in (before, after) and not _new_words(before, after) and not _new_words(after, before)


def explains(sources: Iterable[str], before: str | None, after: str | None) -> bool:
    """Whether `sources`, such as commands, have nearly every word that a change adds.

    Of a change that only removes, they must have a word of each line.
    """
    known = {word for source in sources for word in _words(source)}
    if added := _new_words(before, after):
        return len(added - known) <= len(added) // 5
    removed = (set(_WORD.findall(line)) for line in Counter(_lines(before or "")) - Counter(_lines(after or "")))
    return only_reformatted(before, after) or all(words & known for words in removed if words)


def _words(source: str) -> Iterator[str]:
    yield from _WORD.findall(source)
    yield from _WORD.findall(re.sub(r"\\[ntrb\d]", " ", source))
