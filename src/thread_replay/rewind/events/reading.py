"""Turn a thread's actions into the events of one repository."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path

from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read, Use
from thread_replay.agents.transcripts.threads import Turn
from thread_replay.history.shell import absolute
from thread_replay.rewind.events.command_effects import (
    Effects,
    Switch,
    add_checked_out_files,
    add_cleaned_files,
    effects_of,
)
from thread_replay.rewind.events.command_output import ShownLines, lines_shown
from thread_replay.rewind.events.file_events import Event, FileEvents, ShellEvent
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.repository import unix_text

_NOTHING_TO_DO = re.compile(
    r"^(?:Already up.to.date|Already on '|Current branch \S+ is up to date|Updated \d+ paths? from)", re.MULTILINE
)
_REFUSED = re.compile(r"^(error|fatal): (?!failed to push)", re.MULTILINE)
_TAKES_A_PATTERN = frozenset({"awk", "grep", "jq", "rg", "sed"})
_SHOWS_FILES = _TAKES_A_PATTERN | {"cat", "cp", "diff", "head", "nl", "tail"}
_NO_PROJECT = re.compile(r"^(/private)?/(tmp|var|dev|usr|etc|opt|proc)(/|$)|/\.\w|/pkg/mod/|\*")
"""Temporary files, the system, settings and installed packages."""


def file_events(
    turns: Sequence[Turn], path_map: PathMap, worktree: Path | None = None, *, reads_by_shell: bool = False
) -> FileEvents:
    """The events of turns that began in `worktree`. With `reads_by_shell`, what commands printed of files counts."""
    reader = _Reader(path_map, worktree, reads_by_shell)
    for number, turn in enumerate(turns):
        reader.turn = number
        for action in turn.actions:
            reader.add(action)
    return replace(reader.events, has_hooks=any(turn.hooked for turn in turns), worktree=reader.worktree)


class _Reader:
    """Collects events from actions.

    It follows one checkout at a time: the one that the thread began in, until it goes to work in a worktree.
    """

    def __init__(self, path_map: PathMap, worktree: Path | None, reads_by_shell: bool) -> None:
        self.path_map, self.reads_by_shell = path_map, reads_by_shell
        self.events, self.turn = FileEvents(), 0
        self._relative = cache(path_map.relative)
        self.worktree = worktree
        self._added_on: dict[Path | None, str | None] = {}
        """What each new worktree began on, until the thread enters it."""
        self._pieces: dict[str, ShownLines] = {}
        """What commands have printed of each file since anything was last written."""

    def add(self, action: Action) -> None:
        match action:
            case Command():
                self._add_command(action)
            case Read() if path := self._inside(action.path):
                self._enter_if_new(action.path, action.at)
                if self._is_here(action.path):
                    self._append(replace(action, path=path, text=unix_text(action.text)))
            case Edit() if path := self._inside(action.path):
                self._pieces.clear()
                self._enter(self.path_map.worktree_of(action.path), action.at)
                self._append(_in_gits_terms(action, path, action.moved_to and self._inside(action.moved_to)))
            case Edit():
                self._note_inner([action.path])
                self.events.edited_outside |= posixpath.normpath(action.path) in self.events.outside
            case Use():
                self.events.has_gaps |= action.kind in ("subagent", "lost_edits", "mcp")
                if action.kind == "lost_edits":
                    self.events.lost_edits_at = len(self.events.in_order)

    def _add_command(self, command: Command) -> None:
        root = self.path_map.root
        cwd = command.cwd or str(root / self.path_map.subfolder)
        effects = effects_of(command.text, cwd, str(root), lambda path: self._relative(path) is not None)
        if _head_stayed(command, len(effects.switches)):
            add_checked_out_files(effects, command.output)
        add_cleaned_files(effects, command.output)
        self._added_on |= {Path(new.folder): new.target for new in effects.worktrees}
        for folder in dict.fromkeys(effects.folders):
            if self._inside(folder) is not None:
                self._enter_if_new(folder, command.at)
        for path in _shown_paths(command, effects, root):
            self._inside(path)
        effects.commits |= effects.generates and bool(command.commits)  # through a script or a wrapper
        self._note_inner([path for path in effects.writes if self._relative(path) is None])
        if any(
            self._relative(folder) is None and self.path_map.in_inner_repository(folder) for folder in effects.folders
        ):
            self._note_inner(effects_of(command.text, cwd, str(root)).writes)
        typed = list(_typed_files(command, effects))
        effects.writes, effects.formats = self._named(effects.writes), self._named(effects.formats)
        effects.reverts = self._named(effects.reverts) if command.succeeded else []
        effects.executables = self._named(effects.executables)
        moves = [(self._relative(old), new and self._relative(new)) for old, new in effects.moves]
        effects.moves = [(old, new) for old, new in moves if old and command.succeeded]
        if not any(self._is_here(call.cwd) for call in effects.calls if call.words[0] in ("git", "gh")):
            effects.switches, effects.resets, effects.discards_to = [], False, None
        elif _head_stayed(command, len(effects.switches)):
            effects.switches = []
        self._append(ShellEvent(command, effects))
        for edit in typed:
            if (name := self._relative(edit.path)) and self._is_here(edit.path):
                self._append(_in_gits_terms(edit, name, None))
        if effects.writes or effects.opaque or effects.moves_head:
            self._pieces.clear()
        if self.reads_by_shell and (shown := lines_shown(command, effects.calls)):
            self._pieces[shown.path] = shown = shown.joined_to(self._pieces.get(shown.path))
            self.add(shown.as_read(command.at))

    def _enter_if_new(self, path: str, at: datetime | None) -> None:
        """Go from the first checkout to the worktree that holds `path`. Only an edit leads on from there, or back."""
        if self.worktree is None:
            self._enter(self.path_map.worktree_of(path), at)

    def _enter(self, worktree: Path | None, at: datetime | None) -> None:
        if worktree != self.worktree:
            self.worktree = worktree
            switch = Switch("worktree", self._added_on.pop(worktree, None))
            self._append(ShellEvent(Command(at, ""), Effects(switches=[switch])))

    def _note_inner(self, written: list[str]) -> None:
        self.events.in_inner_repositories.update(filter(None, map(self.path_map.in_inner_repository, written)))

    def _append(self, event: Event) -> None:
        self.events.in_order.append((self.turn, event))

    def _is_here(self, path: str) -> bool:
        return self.path_map.worktree_of(path) == self.worktree

    def _inside(self, path: str) -> str | None:
        """Return a path's name in the repository, or None. A path in another project is noted."""
        name, whole = self._relative(path), posixpath.normpath(path)
        if name is None and not _NO_PROJECT.search(_beyond(whole, self.path_map.root)):
            self.events.outside.append(whole)
        return name

    def _named(self, paths: list[str]) -> list[str]:
        return [name for path in paths if (name := self._relative(path)) is not None]


def _typed_files(command: Command, effects: Effects) -> Iterator[Edit]:
    """The files that a command wrote whole from a here-document, and then left alone."""
    if not command.succeeded or effects.moves_head:
        return
    for call in (call for call in effects.calls if call.words == ["cat"] and call.stdin and len(call.outputs) == 1):
        [path] = call.outputs
        before = command.text.partition(call.stdin)[0]
        line = before.rstrip().rpartition("\n")[2]
        blank_start = before[len(before.rstrip()) :].partition("\n")[2]  # the parser leaves that out
        is_literal = re.search(r"""<< ?['"]""", line) or ("<<-" not in line and not re.search(r"[$`\\]", call.stdin))
        is_whole = "<<" in line and "<<<" not in line and ">>" not in line
        if is_literal and is_whole and "*" not in path and effects.changes.count(path) == 1:
            yield Edit(command.at, path, after=blank_start + call.stdin)


def _shown_paths(command: Command, effects: Effects, root: Path) -> Iterator[str]:
    """The paths near the repository that a command printed, searched or copied. Other words may only look like one."""
    if not command.succeeded:
        return
    near = (f"{root.parent}/", "/Users/", "/home/", "~/", "../")
    for call in (call for call in effects.calls if call.words[0] in _SHOWS_FILES):
        words = [word for word in call.words[1:] if not word.startswith("-")]
        for word in words[:-1] if call.words[0] == "cp" else words[call.words[0] in _TAKES_A_PATTERN :]:
            if word.startswith(near):
                yield absolute(call.cwd, word)


def _head_stayed(command: Command, switches: int) -> bool:
    """Whether git said of each branch change or pull that there was nothing to do, or that it could not do it."""
    refused = not command.succeeded and bool(_REFUSED.search(command.output)) and "CONFLICT (" not in command.output
    return bool(switches) and len(_NOTHING_TO_DO.findall(command.output)) + refused >= switches


def _beyond(path: str, root: Path) -> str:
    """Return a path without the folders that it shares with the repository, which may be temporary or hidden ones."""
    return f"./{path.removeprefix(f'{root.parent}/')}" if path.startswith(f"{root.parent}/") else path


def _in_gits_terms(edit: Edit, path: str, moved_to: str | None) -> Edit:
    """Return an edit with git's paths and LF line ends."""
    return replace(
        edit,
        path=path,
        moved_to=moved_to or None,
        before=edit.before and unix_text(edit.before),
        after=edit.after and unix_text(edit.after),
        replacements=[replace(each, old=unix_text(each.old), new=unix_text(each.new)) for each in edit.replacements],
    )
