"""Deny patterns that match everything but a list of paths, for Codex on macOS.

Programs there must be able to look at each folder above what they use, and Codex can open a folder only with all that
is in it. So the whole disk is opened, and each folder on the way gets patterns for every name but those that lead on.
Seatbelt matches them as a file is opened, so they also hide what is made later.

For a folder where only `go` leads on, they are `{[!Gg],[Gg][!Oo],[Gg][Oo][!/]}*`, what is in those, and `{[Gg]}`.
Letters match in either case, so that the patterns mean the same whether or not the disk tells cases apart.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from thread_replay.workspace.sandbox.view import entries, is_plain

LONGEST_CHOICE = 500
"""Seatbelt refuses a text of over 1,025 bytes, and a pattern grows as it becomes a regular expression."""
_SPELLABLE = re.compile(r"[A-Za-z0-9._ @+-]{0,64}")


def everything_but(kept: Collection[Path]) -> list[str]:
    """The rules that deny all but `kept`: patterns, and paths for what is too like a kept name for a pattern."""
    names: defaultdict[Path, set[str]] = defaultdict(set)
    for path in kept:
        for step in (path, *path.parents)[:-1]:
            names[step.parent].add(step.name)
    return [rule for folder in names if folder not in kept for rule in _in_folder(folder, names[folder])]


def _in_folder(folder: Path, names: set[str]) -> Iterator[str]:
    starts = {name: _SPELLABLE.findall(name)[0].lower() for name in names}
    whole = {start for name, start in starts.items() if len(start) == len(name)}
    cut = tuple(start for name, start in starts.items() if len(start) < len(name))
    prefixes = {start[:length] for start in starts.values() for length in range(len(start) + 1)}
    decidable = sorted(prefix for prefix in prefixes if not prefix.startswith(cut))
    following = {prefix: {each[-1] for each in prefixes if each and each[:-1] == prefix} for prefix in decidable}
    base = re.sub(r"[{}]", r"\\\g<0>", str(folder).rstrip("/"))
    others = (_spelled(prefix) + _other_character(following[prefix], is_a_name=prefix in whole) for prefix in decidable)
    for choice in _choices(others):
        yield from _with_contents(f"{base}/{choice}*")
    for choice in _choices(_spelled(prefix) for prefix in decidable if prefix and prefix not in whole):
        yield f"{base}/{choice}"
    for entry in entries(folder):
        is_alike = entry.name not in names and (entry.name.lower() in whole or entry.name.lower().startswith(cut))
        if is_alike and not entry.is_symlink():
            yield from [entry.path] if is_plain(Path(entry)) else _with_contents(re.sub(r"[][*{}\\]", "?", entry.path))


def _with_contents(pattern: str) -> list[str]:
    return [pattern, f"{pattern}/**"]


def _spelled(prefix: str) -> str:
    """A pattern for `prefix` in either case. Without brackets, even on a digit, Codex might take it for a path."""
    return "".join(f"[{_in_either_case(character)}]" for character in prefix)


def _other_character(following: set[str], *, is_a_name: bool) -> str:
    """One character with which no kept name goes on. That includes a slash, unless a kept name ends here."""
    listed = "".join(_in_either_case(character) for character in sorted(following - {"-"}))
    return f"[!{listed}{'/' if is_a_name else ''}{'-' if '-' in following else ''}]"


def _in_either_case(character: str) -> str:
    return character.upper() + character if character.isalpha() else character


def _choices(alternatives: Iterable[str]) -> list[str]:
    groups: list[str] = []
    for alternative in alternatives:
        if groups and len(groups[-1]) + len(alternative) < LONGEST_CHOICE:
            groups[-1] += f",{alternative}"
        else:
            groups.append(alternative)
    return [f"{{{group}}}" for group in groups]
