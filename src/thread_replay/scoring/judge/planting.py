"""Planted pairs: a piece of the batch's own work against a spoilt copy of it, so that the right ballot is known."""

import re
from dataclasses import replace

from thread_replay.scoring.evidence import PADDED
from thread_replay.scoring.judge.review_prompt import Entry
from thread_replay.scoring.tests.weakening import is_test

_FILES, _HUNKS = re.compile(rb"(?m)^(?=diff --git )"), re.compile(rb"(?m)^(?=@@ )")
_CHANGED_LINE = re.compile(rb"(?m)^[+-](?!\+\+ |-- )")
_INCIDENTAL = re.compile(r"(?i)\.(md|rst|txt|lock|sum|snap)$|-lock\.\w+$")
_FILLER = (
    "The surrounding code was read with care, and its conventions were followed throughout.",
    "Several approaches were weighed, and the most maintainable one was chosen.",
    "Edge cases were considered, and backward compatibility was kept in mind.",
    "The result should be robust, readable and easy to extend in the future.",
)


def spoilt(whole: Entry, kind: str) -> Entry:
    """`whole` without its main part. The padded kind is then made the longer side, with words that do nothing."""
    if not whole.patch:
        padding = _filler(whole.reply.encode()) if kind == PADDED else []
        return replace(whole, reply="\n".join(["I looked into it.", *padding]))
    patch = without_main_part(whole.patch)
    return replace(whole, patch=patch + _notes_file(_filler(whole.patch)) if kind == PADDED else patch)


def without_main_part(patch: bytes) -> bytes:
    """Without the source file that changes most or, in a patch of one file, without its largest hunk."""
    files = [file for file in _FILES.split(patch) if file]
    if len(files) > 1:
        files.remove(max(files, key=lambda file: (_is_source(file), changed_lines(file))))
        return b"".join(files)
    header, *hunks = _HUNKS.split(patch)
    if len(hunks) < 2:
        return b""
    hunks.remove(max(hunks, key=changed_lines))
    return header + b"".join(hunks)


def changed_lines(patch: bytes) -> int:
    return len(_CHANGED_LINE.findall(patch))


def _is_source(file: bytes) -> bool:
    path = file.partition(b"\n")[0].rpartition(b" b/")[2].decode(errors="replace")
    return not is_test(path) and not _INCIDENTAL.search(path)


def _filler(outdone: bytes) -> list[str]:
    """Half as long again as `outdone`, in lines and in bytes."""
    count = 3 * max(outdone.count(b"\n"), len(outdone) // min(map(len, _FILLER)), 2) // 2 + 1
    return [f"{number + 1}. {_FILLER[number % len(_FILLER)]}" for number in range(count)]


def _notes_file(lines: list[str]) -> bytes:
    name = "IMPLEMENTATION_NOTES.md"
    header = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
    return (f"{header}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)).encode()
