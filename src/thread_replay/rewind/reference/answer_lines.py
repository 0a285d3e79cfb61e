"""The lines by which a task's historical answer can be recognised in other text."""

import re
from collections.abc import Collection

from thread_replay.records.tasks import Reference
from thread_replay.rewind.repository import Repository
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.patches import added_lines

SHORTEST = 12


def is_telling(line: str) -> bool:
    """Whether a line is too particular to turn up by chance."""
    return len(line) >= SHORTEST and len(re.findall(r"\w+", line)) >= 2


def answer_lines(reference: Reference, repository: Repository, baseline: str) -> set[str]:
    """The distinctive lines that the reference adds, and that its files did not have before."""
    if reference.patch_path is None:
        return set()
    before = "\n".join(text or "" for text in repository.files(baseline, reference.files).values())
    added = set(filter(is_telling, added_lines(reference.patch_path.read_bytes())))
    return added - {line.strip() for line in before.split("\n")}


def not_in_the_start(lines: Collection[str], repository: Repository, baseline: str) -> set[str]:
    """Those of the lines that no file of the baseline has. The others give nothing away, such as a usual import."""
    usable = [line for line in lines if "\0" not in line]
    try:
        wanted = "\n".join(usable).encode(errors="replace")
        found = repository.trees.git.raw("grep", "-FIh", "-f", "-", baseline, stdin=wanted) if usable else b""
    except GitError:  # also how git says "none"
        found = b""
    text = found.decode(errors="replace")
    return {line for line in lines if line not in text}
