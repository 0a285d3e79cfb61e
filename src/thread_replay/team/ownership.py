"""Who owns which files. A pattern is a path from the repository's root, in which `*`, `?` and `**` are wild."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from itertools import combinations, product
from pathlib import PurePosixPath
from typing import TypeVar

from thread_replay.errors import Refusal

T = TypeVar("T")


class _Wild(Enum):
    MANY = "*"
    ONE = "?"


_Name = tuple[str | _Wild, ...]


def normalised(pattern: str) -> str:
    path = PurePosixPath(pattern.strip())
    if not pattern.strip() or path.is_absolute() or ".." in path.parts or pattern.strip().startswith("~/"):
        raise Refusal(f"{pattern!r} is not a path inside the repository.", "Write it from the root, as in src/api.")
    if "{" in pattern and "," in pattern:
        raise Refusal(f"Braces are not expanded in {pattern!r}.", "List each path on its own.")
    return "/".join(path.parts) or "**"


def covers(patterns: Iterable[str], path: str) -> bool:
    names = [tuple(name) for name in path.split("/")]
    return any(_meet(_parsed(pattern), names, _names_meet) for pattern in patterns)


def overlap(one: str, other: str) -> bool:
    """Whether any file, present or future, could match both."""
    return _meet(_parsed(one), _parsed(other), _names_meet)


def refuse_overlaps(owners: dict[str, list[str]]) -> None:
    for (one, ours), (other, theirs) in combinations(owners.items(), 2):
        for mine, yours in product(ours, theirs):
            if overlap(mine, yours):
                cause = f"Ownership overlaps: {one} owns {mine}, and {other} owns {yours}."
                raise Refusal(cause, "Give each file one owner. Parts that must share files are one worker's job.")


def _parsed(pattern: str) -> list[_Name | _Wild]:
    """Split a pattern into names. It also covers all beneath it, unless it ends in a glob of files such as `*.py`."""
    names = pattern.split("/")
    if not ("." in names[-1] and {"*", "?"} & set(names[-1])):
        names.append("**")
    return [_Wild.MANY if name == "**" else tuple(_Wild(c) if c in "*?" else c for c in name) for name in names]


def _names_meet(one: _Name | _Wild, other: _Name | _Wild) -> bool:
    assert isinstance(one, tuple) and isinstance(other, tuple)
    return _meet(one, other, lambda a, b: a == b or _Wild.ONE in (a, b))


def _meet(one: Sequence[T], other: Sequence[T], alike: Callable[[T, T], bool]) -> bool:
    """Whether some sequence matches both, where MANY stands for any run of items."""

    @cache
    def rest(i: int, j: int) -> bool:
        if i == len(one) or j == len(other):
            return all(item is _Wild.MANY for item in (*one[i:], *other[j:]))
        if one[i] is _Wild.MANY or other[j] is _Wild.MANY:
            return rest(i + 1, j) or rest(i, j + 1)
        return alike(one[i], other[j]) and rest(i + 1, j + 1)

    return rest(0, 0)
