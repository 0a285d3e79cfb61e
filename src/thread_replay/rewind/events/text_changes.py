"""Apply a recorded edit to a text, and compare the words of two versions of it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from thread_replay.agents.transcripts.actions import Edit, Replacement

_WORD = re.compile(r"\w+")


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
    bare, wanted = list(map(str.rstrip, lines)), list(map(str.rstrip, old))
    starts = [at for at, each in enumerate(bare) if each == wanted[0]] if old else range(len(lines) + 1)
    places = [at for at in starts if at >= position and bare[at : at + len(old)] == wanted]
    if not places:
        return None, position
    at = min(places, key=lambda at: abs(at + 1 - line)) if line else places[0 if old else -1]
    return "".join([*lines[:at], hunk.new, *lines[at + len(old) :]]), at + hunk.new.count("\n")


def _lines(text: str) -> list[str]:
    """Split a text at line feeds, and keep them. `splitlines` would also split at form feeds and Unicode separators."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def new_words(before: str | None, after: str | None) -> set[str]:
    """The words that `after` has more often than `before`."""
    return set(Counter(_WORD.findall(after or "")) - Counter(_WORD.findall(before or "")))


def only_reformatted(before: str | None, after: str | None) -> bool:
    return None not in (before, after) and not new_words(before, after) and not new_words(after, before)


def explains(sources: Iterable[str], before: str | None, after: str | None) -> bool:
    """Whether `sources`, such as commands, have nearly every word that a change adds.

    Of a change that only removes, they must have a word of each line.
    """
    known = {word for source in sources for word in _words(source)}
    if added := new_words(before, after):
        return len(added - known) <= len(added) // 5
    removed = (set(_WORD.findall(line)) for line in Counter(_lines(before or "")) - Counter(_lines(after or "")))
    return only_reformatted(before, after) or all(words & known for words in removed if words)


def _words(source: str) -> Iterator[str]:
    yield from _WORD.findall(source)
    yield from _WORD.findall(re.sub(r"\\[ntrb\d]", " ", source))
