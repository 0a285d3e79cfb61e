"""What the output of a shell command shows of the files. Codex has no reading tool, so this is all that it shows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from thread_replay.agents.transcripts.actions import Command, Read, Replacement, hunks
from thread_replay.history.shell import Invocation, absolute

_CUT_SHORT = re.compile(
    r"\d+ (tokens|chars|characters|lines|bytes) truncated|truncated output|omitted \d+ of \d+ lines"
)
_LINE_RANGE = re.compile(r"(\d{1,9}),(\d{1,9})p")
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)
_SHORT_STATUS = re.compile(r"^([MADR][ MD]| ?[MAD]|\?\?) (?:(\S+) -> )?(\S+|\".+\")\r?$", re.MULTILINE)
_LONG_STATUS = re.compile(r"^\t(?:(modified|deleted|new file|renamed): +)?(?:(\S+) -> )?(\S+)\r?$", re.MULTILINE)
_STATUS_CODES = {"modified": "M", "deleted": "D", "new file": "A", "renamed": "R", "": "??"}
_FILE_DIFF = re.compile(
    r"^diff --git a/(\S+) b/\1\n(?:.* mode \d+\n)*index \w+\.\.(\w+).*\n--- .*\n\+\+\+ .*\n((?:[-+ @\\].*\n)*)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class ShownDiff:
    blob: str
    """The start of the hash that git gives the changed file."""
    hunks: list[Replacement]


@dataclass(frozen=True)
class ShownLines:
    path: str
    first: int
    lines: list[str]
    """At the end of a file that ends its last line, the last of these is empty."""
    reaches_end: bool

    def joined_to(self, earlier: ShownLines | None) -> ShownLines:
        """Return these lines with the `earlier` piece of the file in front, if they continue or overlap it."""
        if not earlier or not earlier.first < self.first <= earlier.first + len(earlier.lines):
            return self
        kept, overlap = earlier.lines[: self.first - earlier.first], earlier.lines[self.first - earlier.first :]
        if self.lines[: len(overlap)] != overlap:
            return self
        return replace(self, first=earlier.first, lines=kept + self.lines)

    def as_read(self, at: datetime | None) -> Read:
        return Read(at, self.path, "\n".join(self.lines), whole=self.first == 1 and self.reaches_end)


def lines_shown(command: Command, calls: Sequence[Invocation]) -> ShownLines | None:
    """The part of a file that a command printed, if it did nothing else: with `cat`, `sed -n` or `nl -ba | sed -n`."""
    text = command.output
    is_plain = command.text.startswith(("cat ", "sed ", "nl ")) and not any(call.outputs for call in calls)
    if not (is_plain and text and command.succeeded and command.output_is_exact) or _CUT_SHORT.search(text):
        return None
    match [call.words for call in calls]:
        case [["cat", path]]:
            lines = "1,999999999p"
        case [["sed", "-n", lines, path]]:
            pass
        case [["nl", "-ba", path], ["sed", "-n", lines]]:
            text = _LINE_NUMBER.sub("", text)
        case _:
            return None
    if not (span := _LINE_RANGE.fullmatch(lines)) or re.search(r"^-|[*?]", path):
        return None
    first, printed = int(span[1]), text.split("\n")
    reaches_end = len(printed) - 1 <= int(span[2]) - first
    return ShownLines(absolute(calls[0].cwd, path), first, printed if reaches_end else printed[:-1], reaches_end)


def status_shown(command: Command, calls: Sequence[Invocation]) -> dict[str, str] | None:
    """What `git status` listed, by path from the folder that it ran in. None if the command did not ask it plainly."""
    asked = [call for call in calls if call.words[:2] == ["git", "status"]]
    if len(asked) != 1 or not command.succeeded or not all(word.startswith("-") for word in asked[0].words[2:]):
        return None
    output = command.output
    entries = _SHORT_STATUS.findall(output)
    if re.search(r"^(On branch|HEAD detached) ", output, re.MULTILINE):
        entries = [(_STATUS_CODES[word], old, new) for word, old, new in _LONG_STATUS.findall(output)]
    return {old: "D" for _, old, _ in entries if old} | {new.strip('"'): code.strip() for code, _, new in entries}


def diffs_shown(command: Command, calls: Sequence[Invocation]) -> Iterator[tuple[str, ShownDiff]]:
    """The uncommitted changes that `git diff` printed, by path from the top of the repository."""
    diffs = [call.words[2:] for call in calls if call.words[:2] == ["git", "diff"]]
    if any(all(word.startswith("-") or word == "HEAD" or "." in word.replace("..", "") for word in d) for d in diffs):
        for path, blob, text in _FILE_DIFF.findall(command.output.replace("\r\n", "\n") + "\n"):
            yield path, ShownDiff(blob, hunks(text))
