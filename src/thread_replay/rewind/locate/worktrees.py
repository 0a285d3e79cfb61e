"""Find the other worktrees of its repository that a thread edited files in."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from thread_replay.agents.transcripts.actions import Command, Edit
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.rewind.events.command_effects import effects_of
from thread_replay.rewind.locate.path_map import NESTED_WORKTREE, PathMap
from thread_replay.workspace.git.commands import Git

_LISTED = re.compile(r"^worktree (/.+?)\r?$|^(/.+?) +[0-9a-f]{7,64} [\[(]", re.MULTILINE)


def worktrees_edited(path_map: PathMap, thread: Thread) -> tuple[Path, ...]:
    """The innermost come first."""
    edited = {Path(os.path.normpath(action.path)) for action in thread.actions if isinstance(action, Edit)}
    nested = {top for path in edited if (top := _nested_worktree(path, path_map.root))}
    elsewhere = {path for path in edited if not path.is_relative_to(path_map.root)}
    has_added = any(isinstance(action, Command) and "worktree add" in action.text for action in thread.actions)
    known = set(_known_worktrees(path_map, thread, elsewhere)) if elsewhere or has_added else set()
    apart = {top for top in known if not path_map.root.is_relative_to(top) and any(top in p.parents for p in edited)}
    return tuple(sorted(nested | apart, reverse=True))


def _nested_worktree(path: Path, root: Path) -> Path | None:
    found = NESTED_WORKTREE.match(str(path.relative_to(root))) if path.is_relative_to(root) else None
    return root / found[0] if found else None


def _known_worktrees(path_map: PathMap, thread: Thread, edited: set[Path]) -> Iterator[Path]:
    """Those that git lists today, that the thread added or listed, and the folders where it made commits of ours."""
    assert path_map.repo
    git = Git(path_map.repo)
    yield from _listed(git.maybe("worktree", "list", "--porcelain") or "")
    for command in thread.actions:
        if not isinstance(command, Command) or not (command.commits or "worktree" in command.text):
            continue
        effects = effects_of(command.text, command.cwd or thread.cwd or "/")
        yield from (Path(new.folder) for new in effects.worktrees if path_map.holds(new.added_from))
        for call in effects.calls:
            if call.words[:3] == ["git", "worktree", "list"] and path_map.root in (listed := _listed(command.output)):
                yield from listed
            elif call.words[:2] == ["git", "commit"] and not path_map.holds(call.cwd):
                folder = Path(call.cwd)
                names = (str(path.relative_to(folder)) for path in sorted(edited) if folder in path.parents)
                if _has_one_of(git, command, list(names)):
                    yield folder


def _listed(output: str) -> list[Path]:
    return [Path(porcelain or plain) for porcelain, plain in _LISTED.findall(output)]


def _has_one_of(git: Git, command: Command, paths: list[str]) -> bool:
    """Whether the repository has a commit that the command made, with a file under one of these names."""
    literal = git.with_env(GIT_LITERAL_PATHSPECS="1")
    return bool(paths) and any(literal.maybe("ls-tree", commit, "--", *paths[:50]) for commit in command.commits)
