"""A thread's actions on the files of one repository, in order, with paths as git names them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from thread_replay.agents.transcripts.actions import Command, Edit, Read
from thread_replay.history.shell import UNKNOWN
from thread_replay.rewind.events.command_effects import Effects
from thread_replay.rewind.events.text_changes import new_words
from thread_replay.rewind.repository import Change

_MOST_TIDIED_WORDS = 3


@dataclass(frozen=True, slots=True)
class ShellEvent:
    """A shell command, with what it may have done to the files."""

    command: Command
    effects: Effects

    @property
    def at(self) -> datetime | None:
        return self.command.at

    def names(self, path: str) -> bool:
        """Whether the command says that it writes `path`."""
        return any(covers(pattern, path) for pattern in self.effects.writes)

    def may_have_made(self, change: Change) -> bool:
        """Whether this command could have made a change, by naming the file or by running a program."""
        effects = self.effects
        if effects.generates or self.names(change.path) or any(covers(n, change.path) for n in effects.executables):
            return True
        if not (effects.opaque or effects.commits) or None in (change.before, change.after):
            return False
        return len(new_words(change.before, change.after)) <= _MOST_TIDIED_WORDS  # by a linter, or a commit's hook


Event = Edit | Read | ShellEvent


@dataclass
class FileEvents:
    in_order: list[tuple[int, Event]] = field(default_factory=list)
    """Each with the index of its turn."""
    outside: list[str] = field(default_factory=list)
    """The paths it used in other projects."""
    edited_outside: bool = False
    in_inner_repositories: set[str] = field(default_factory=set)
    """What it wrote in a repository within this one, such as a submodule."""
    has_gaps: bool = False
    """It used subagents or MCP servers, which can write files without leaving a record."""
    lost_edits_at: int = -1
    """The index of the first event after the last edits that are known to have left no record."""
    has_hooks: bool = False
    """One of the person's hooks ran after its edits, and may have reformatted files."""
    worktree: Path | None = None
    """The other worktree that it was working in at the end, if any."""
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
        """The paths that its edits name, and the paths and patterns that its commands write."""
        edited = {path for edit in self.edits for path in (edit.path, edit.moved_to) if path}
        return edited | {pattern for shell in self.shells for pattern in shell.effects.writes}

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(event.path for _, event in self.in_order if not isinstance(event, ShellEvent)))

    def may_have_made(self, change: Change, shells: Sequence[ShellEvent]) -> bool:
        """Whether these commands, or a subagent, could have made a change that no recorded edit explains."""
        return self.has_gaps or any(shell.may_have_made(change) for shell in shells)

    def made_executable(self, paths: Iterable[str]) -> list[str]:
        patterns = [pattern for shell in self.shells for pattern in shell.effects.executables]
        return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def written_by(event: Event) -> Iterator[str]:
    """The paths and patterns that an event writes, as far as it names them."""
    if isinstance(event, Edit):
        yield from filter(None, (event.path, event.moved_to))
    elif isinstance(event, ShellEvent):
        yield from (path for path in event.effects.writes if not path.startswith(UNKNOWN))


def covers(pattern: str, path: str) -> bool:
    """Whether a path, a folder or a glob includes `path`. Git's status ends a folder with a slash."""
    pattern = pattern.rstrip("/")
    return pattern in ("", path) or path.startswith(f"{pattern}/") or ("*" in pattern and fnmatchcase(path, pattern))
