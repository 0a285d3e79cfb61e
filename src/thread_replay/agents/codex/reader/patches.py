"""The two patch formats in rollouts: the hunks of a unified diff, and the text given to apply_patch."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime

from thread_replay.agents.transcripts.actions import Edit, Replacement

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.MULTILINE)


def hunks(diff: str) -> list[Replacement]:
    """Each hunk as a replacement.

    The unidiff library would refuse these: apply_patch gives no line numbers, and Codex adds notes after a diff.
    """
    found = []
    for hunk in re.split(r"^(?=@@)", diff, flags=re.MULTILINE):
        lines = hunk.replace("\r\n", "\n").rstrip("\n").split("\n")
        if lines[0].startswith("--- "):
            continue
        header = re.match(r"@@ -(\d{1,9})(,0)?", lines[0])
        old, new = _side(lines, "-"), _side(lines, "+")
        if old != new:
            found.append(Replacement(old, new, line=int(header[1]) + bool(header[2]) if header else 0))
    return found


def _side(lines: list[str], sign: str) -> str:
    kept = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line[:1] in (sign, " ", ""):
            kept.append(line[1:] if following.startswith("\\") else line[1:] + "\n")
    return "".join(kept)


def edits_in(patch: str, cwd: str, at: datetime | None) -> Iterator[Edit]:
    parts = _FILE.split(patch.partition("\n*** End Patch")[0] + "\n")[1:]
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        edit = Edit(at, posixpath.join(cwd, name.strip()), deleted=verb == "Delete")
        if verb == "Add":
            edit.after = "".join(line[1:] + "\n" for line in body.split("\n") if line.startswith("+"))
        elif verb == "Update":
            edit.replacements = hunks(body)
            if moved := re.match(r"\*\*\* Move to: (.+)", body):
                edit.moved_to = posixpath.join(cwd, moved[1].strip())
        yield edit
