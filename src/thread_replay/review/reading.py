"""What a reviewer read, judged from what its agent did."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from thread_replay.agents.protocol import Activity

SHORTEST_MARK, LONGEST_MARK = 4, 40
ENOUGH_LINES = 10
_GIT_DIFF = re.compile(r"\bgit\b.*\b(diff|show|log)\b")
_SHELL = re.compile(r"(.*/)?(ba|z|da)?sh")
_PROGRAMS = ("/dev", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_LISTERS = ("find", "ls", "tree", "du")


def opened_any(activities: Sequence[Activity], sources: Iterable[tuple[str, str]]) -> bool:
    """Whether one of `sources`, each a path and its text, was opened.

    Naming a file is not opening it, since `ls` and a failed `cat` do that too. Its lines must come back: one where a
    command gave its path, and otherwise enough to rule out chance, as after `cat src/*.py`.
    """
    commands = "\n".join(each.text for each in activities if each.kind in ("command", "read"))
    shown = {line.strip() for each in activities if each.kind == "output" for line in each.text.splitlines()}
    # Tools put line numbers, file names or a + in front, so lines are known by their ends.
    endings = {line[-length:] for line in shown for length in range(SHORTEST_MARK, LONGEST_MARK + 1)}
    for path, text in sources:
        marks = {line[-LONGEST_MARK:] for line in map(str.strip, text.splitlines()) if len(line) >= SHORTEST_MARK}
        named = path in commands or (text.startswith("diff --git") and _GIT_DIFF.search(commands))
        if marks and len(marks & endings) >= (1 if named else min((len(marks) + 1) // 2, ENOUGH_LINES)):
            return True
    return False


def outside_reads(activities: Sequence[Activity], cwd: Path, inside: Path, home: Path) -> list[str]:
    """The existing paths beyond `inside` that the agent named, whether or not the sandbox let it read them."""
    # A search is given as its pattern and then its folder.
    named = [path for each in activities if each.kind == "read" for path in (each.text, each.text.rpartition(" ")[2])]
    named += [word for each in activities if each.kind == "command" for word in _arguments(each.text)]
    found = []
    for word in named:
        expanded = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(home), word)
        path = Path(os.path.normpath(cwd / re.sub(r"[^/]*[*?].*", "", expanded, flags=re.DOTALL)))
        if not any(path.is_relative_to(allowed) for allowed in (inside, *_PROGRAMS)) and os.path.lexists(path):
            found.append(str(path))
    return list(dict.fromkeys(found))


def _arguments(command: str) -> Iterator[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # an unclosed quote, as in a here-document
        words = re.findall(r"[^\s;|&<>()]+", command)
    if len(words) == 3 and _SHELL.fullmatch(words[0]) and words[1].endswith("c"):
        yield from _arguments(words[2])
        return
    for before, word in zip(["", *words], words, strict=False):
        if word.strip("/*") or before in _LISTERS:  # elsewhere, a lone slash divides or starts a comment
            yield word
        yield from re.findall(r"""["']((?:/|~/|\.\./)[^"'\s]+)["']""", word)  # in a script given inline
