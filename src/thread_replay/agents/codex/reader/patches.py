"""The text that a model gives to apply_patch, as edits."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime

from thread_replay.agents.transcripts.actions import Edit, hunks

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.MULTILINE)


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
