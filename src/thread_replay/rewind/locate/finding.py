"""Find the repository of a thread, which may have moved, and the worktrees of it that the thread edited in."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from os.path import isdir
from pathlib import Path

from thread_replay.agents.transcripts.actions import Command, Edit
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.records.overrides import Override
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.events.command_effects import effects_of
from thread_replay.rewind.locate.path_map import NESTED_WORKTREE, PathMap, path_map_for
from thread_replay.rewind.readiness.checks import Blocked
from thread_replay.rewind.repository import blob_name
from thread_replay.workspace.git.commands import Git, GitError, repository_root
from thread_replay.workspace.sandbox.view import real

MOST_SEARCHED = 40
START_EMPTY = 'If it began in an empty folder, confirm that with `overrides.baseline` set to "empty".'
_GIVE_THE_REPO = "Restore it, or give its path today as `overrides.repo`."
_LISTED_WORKTREE = re.compile(r"^worktree (/.+?)\r?$|^(/.+?) +[0-9a-f]{7,64} [\[(]", re.MULTILINE)


def locate(thread: Thread, override: Override, context: RewindContext) -> PathMap:
    """Find a thread's repository as it is today, and return the map of its paths. Raises `Blocked` if there is none."""
    cwd = Path(thread.cwd or "")
    is_usable = cwd.is_absolute() and "\0" not in str(cwd)
    gone = context.caller.moved_from(cwd) if is_usable else None
    if named := override.repo or (gone and context.caller.moved[gone]):
        folder = context.caller.path(named)
        repo = repository_root(folder) if isdir(folder) else None  # noqa: PTH112
        if repo is None and not override.starts_empty:
            raise Blocked(
                "not_a_repository",
                f"{folder} is not a git repository, or is a bare one.",
                "Correct `overrides.repo`.",
            )
    elif is_usable:
        repo = _repository(thread, cwd, override, context)
    else:
        raise Blocked("no_folder", f"The thread names no folder on this machine ({thread.cwd!r}).", _GIVE_THE_REPO)
    if repo is None:
        return PathMap(None, cwd)
    path_map = path_map_for(repo, cwd if is_usable else repo, thread)
    return replace(path_map, worktrees=worktrees_edited(path_map, thread), was_named=bool(named))


def _repository(thread: Thread, cwd: Path, override: Override, context: RewindContext) -> Path | None:
    nearest = _nearest(cwd)
    enclosing = repository_root(nearest)
    if enclosing and (nearest == cwd or enclosing != real(context.caller.home)):
        return enclosing
    if override.starts_empty:
        return None
    if nearest == cwd and (below := _only_repository_edited(thread)):
        return below
    found = _with_most_traces(thread, cwd, [*context.known_folders(), *_nearby(cwd, context.caller.home)])
    if found and _had_the_worktree(found, thread, cwd):
        return found
    remedy = f"If it is {found}, give that as `overrides.repo`." if found else _GIVE_THE_REPO
    if nearest == cwd:
        raise Blocked("not_a_repository", f"{cwd} is not a git repository.", f"{START_EMPTY} {remedy}")
    was_in_git = found or thread.start.commit
    raise Blocked(
        "repository_missing",
        f"The repository at {cwd} is missing.",
        remedy if was_in_git else f"{remedy} {START_EMPTY}",
        found,
    )


def _nearest(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if isdir(folder))  # noqa: PTH112


def _only_repository_edited(thread: Thread) -> Path | None:
    """The one repository that a thread edited, where it began in a folder that holds several."""
    paths = (Path(action.path) for action in thread.actions if isinstance(action, Edit) and "\0" not in action.path)
    folders = {_nearest(path.parent) for path in paths if path.is_relative_to(thread.cwd or "")}
    roots = {repository_root(folder) for folder in folders}
    return roots.pop() if len(roots) == 1 else None


def _nearby(cwd: Path, home: Path) -> Iterator[Path]:
    """Yield the folders that may be a worktree's repository: those of its name in the home, and those beside it."""
    yield from (home / name for name in reversed(cwd.parts[1:]))
    with suppress(OSError):
        yield from sorted(_nearest(cwd).iterdir())


def _with_most_traces(thread: Thread, cwd: Path, folders: list[Path]) -> Path | None:
    """The repository among `folders` that has the most of the thread's worktree, commits, files and branch."""
    repos = [folder for folder in dict.fromkeys(map(real, folders)) if os.path.lexists(folder / ".git")]
    repos.sort(key=lambda repo: not any(part.startswith(repo.name) for part in cwd.parts[-4:]))
    objects = "\n".join(_objects(thread)).encode()
    traces = {repo: _traces(Git(repo), cwd, objects, thread.branch) for repo in repos[:MOST_SEARCHED]}
    return max((repo for repo in traces if any(traces[repo])), key=traces.__getitem__, default=None)


def _objects(thread: Thread) -> Iterator[str]:
    """The commits that the thread names, and the blobs of files it saw, but for those too short to prove much."""
    actions = thread.actions
    commits = [thread.start.commit, *(name for each in actions if isinstance(each, Command) for name in each.commits)]
    yield from (f"{name}^{{commit}}" for name in commits if name and re.fullmatch(r"[0-9a-f]{7,64}", name))
    texts = [each.before for each in actions if isinstance(each, Edit) and each.before and len(each.before) > 30]
    yield from map(blob_name, texts[:20])


def _traces(git: Git, cwd: Path, objects: bytes, branch: str | None) -> tuple[bool, int, bool]:
    try:
        answers = git("cat-file", "--batch-check", stdin=objects).splitlines()
    except GitError:
        return False, 0, False
    has_branch = branch not in (None, "", "main", "master", "develop") and bool(git.commit(f"refs/heads/{branch}"))
    return _lists_worktree(git, cwd), sum(len(answer.split()) == 3 for answer in answers), has_branch


def _lists_worktree(git: Git, cwd: Path) -> bool:
    return any(map(cwd.is_relative_to, _worktrees_today(git)))


def _had_the_worktree(repo: Path, thread: Thread, cwd: Path) -> bool:
    """Whether `cwd` was likely a worktree of `repo`. If not, `repo` may be a mere copy, so the user must confirm it."""
    git = Git(repo)
    on_another_branch = thread.branch != git.maybe("branch", "--show-current")
    return on_another_branch or "worktree" in str(cwd) or _lists_worktree(git, cwd)


def worktrees_edited(path_map: PathMap, thread: Thread) -> tuple[Path, ...]:
    """The repository's other worktrees in which the thread edited files, the innermost first."""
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
    """Yield the worktrees that git lists today, that the thread added or listed, or that it committed in."""
    assert path_map.repo
    git = Git(path_map.repo)
    yield from _worktrees_today(git)
    for command in thread.actions:
        if not isinstance(command, Command) or not (command.commits or "worktree" in command.text):
            continue
        effects = effects_of(command.text, command.cwd or thread.cwd or "/")
        yield from (Path(new.folder) for new in effects.worktrees if path_map.holds(new.added_from))
        for call in effects.calls:
            if call.words[:3] == ["git", "worktree", "list"] and path_map.root in (
                listed := _in_listing(command.output)
            ):
                yield from listed
            elif call.words[:2] == ["git", "commit"] and not path_map.holds(call.cwd):
                folder = Path(call.cwd)
                names = (str(path.relative_to(folder)) for path in sorted(edited) if folder in path.parents)
                if _has_one_of(git, command, list(names)):
                    yield folder


def _worktrees_today(git: Git) -> list[Path]:
    return _in_listing(git.maybe("worktree", "list", "--porcelain") or "")


def _in_listing(output: str) -> list[Path]:
    return [Path(porcelain or plain) for porcelain, plain in _LISTED_WORKTREE.findall(output)]


def _has_one_of(git: Git, command: Command, paths: list[str]) -> bool:
    """Whether the repository has a commit that the command made, with a file under one of these names."""
    literal = git.with_env(GIT_LITERAL_PATHSPECS="1")
    return bool(paths) and any(literal.maybe("ls-tree", commit, "--", *paths[:50]) for commit in command.commits)
