"""A view: all that one sealed command may read. Whatever it does not name is unreadable, also if it is made later."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

_PATTERN_CHARACTERS = re.compile(r"[][?*\\]")
_MISSING = re.compile(r"[Nn]o such file|ENOENT")
_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"`(=])/(?!proc/|dev/)[^\s'"`:,)\0]+""")


@dataclass(frozen=True)
class View:
    readable: frozenset[Path]
    """Real paths, none of them inside another."""
    hidden: frozenset[Path] = frozenset()
    """The exceptions inside `readable`. They need not exist."""
    links: Mapping[Path, Path] = field(default_factory=dict)
    """The links outside `readable` that lead into it, such as a version manager's `current`, with their targets."""

    @classmethod
    def of(cls, wanted: Iterable[Path], private: Iterable[Path], needed: Iterable[Path]) -> View:
        """The view that shows `wanted` but for `private`, and shows `needed` in any case."""
        wanted, needed = ({path for path in paths if os.path.exists(path)} for paths in (wanted, needed))
        targets = {path: real(path) for path in wanted | needed}
        closed, needs = set(map(real, private)), {targets[path] for path in needed}
        opened = outermost(targets[path] for path in wanted if not is_within(targets[path], closed))
        hidden = outermost(path for path in closed if is_within(path, opened) and not is_within(path, needs))
        # No rule can name the first kind, and none can reopen a path inside the second.
        awkward = {path for path in hidden if not is_plain(path) or any(path in need.parents for need in needs)}
        parts = (path for path in all_but(opened, awkward) if not is_within(path, hidden))
        readable = set(filter(is_plain, outermost([*parts, *needs])))
        linked = (path for path, target in targets.items() if target != path and is_within(target, readable))
        links = (link for path in linked for link in _links_to(path))
        return cls(
            readable=frozenset(readable),
            hidden=frozenset(path for path in hidden if is_within(path, readable)),
            links={link: link.readlink() for link in links if not is_within(link, readable)},
        )

    def shows(self, path: Path) -> bool:
        target = real(path)
        return is_within(target, self.readable) and not is_within(target, self.hidden)

    def withheld_in(self, output: str) -> list[Path]:
        """The paths that a command's output calls missing, although they exist. That is how Linux hides them."""
        lines = (line for line in output.splitlines() if _MISSING.search(line))
        named = dict.fromkeys(Path(path) for line in lines for path in _ABSOLUTE_PATH.findall(line))
        return [path for path in named if os.path.exists(path) and not self.shows(path)]


@dataclass(frozen=True)
class Rules:
    """A view in the terms of one agent's sandbox on one platform. Each rule is a path or a pattern."""

    read: list[str]
    deny: list[str]

    @classmethod
    def of(cls, read: Iterable[Path | str], deny: Iterable[Path | str]) -> Rules:
        return cls(sorted(set(map(str, read))), sorted(set(map(str, deny))))


def real(path: Path) -> Path:
    """The path without links. Unlike `Path.resolve`, it does not raise for a loop of them."""
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Collection[Path]) -> bool:
    return path in folders or not _folders_above(path).isdisjoint(folders)


@lru_cache(maxsize=4096)  # every sealed command asks about the same few hundred paths, and `parents` is slow
def _folders_above(path: Path) -> frozenset[Path]:
    return frozenset(path.parents)


def outermost(paths: Iterable[Path]) -> set[Path]:
    found = set(paths)
    return {path for path in found if found.isdisjoint(_folders_above(path))}


def all_but(paths: Iterable[Path], left_out: Collection[Path]) -> Iterator[Path]:
    """Each path itself or, where it holds some of `left_out`, all the rest of it that exists now."""
    above, waiting = {folder for path in left_out for folder in path.parents}, list(paths)
    while waiting:
        if (path := waiting.pop()) in above:
            waiting += (Path(entry) for entry in entries(path) if not entry.is_symlink())
        elif path not in left_out:
            yield path


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError):  # macOS keeps apps out of Documents and the like, until the user allows it
        return list(os.scandir(folder))
    return []


def is_plain(path: Path) -> bool:
    """False for a path that the agents would take for a pattern."""
    return not _PATTERN_CHARACTERS.search(str(path)) and str(path).isprintable()


def _links_to(path: Path) -> Iterator[Path]:
    """Every link that is followed on the way to a path that exists."""
    while first := next((step for step in (*reversed(path.parents), path) if os.path.islink(step)), None):
        yield (link := real(first.parent) / first.name)
        path = link.parent / link.readlink() / path.relative_to(first)
