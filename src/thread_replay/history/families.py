"""Which transcripts there are, and which of them must be read together."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Literal

from msgspec import Struct

from thread_replay.agents.claude.reader import transcripts as claude
from thread_replay.agents.codex.reader import transcripts as codex
from thread_replay.agents.transcripts.threads import Thread

Writer = Literal["claude", "codex"]


class File(Struct, frozen=True, array_like=True):
    writer: Writer
    path: str
    modified: int
    size: int


Family = tuple[File, ...]
"""A thread's files, with those of its forks, subagents and later segments."""


def files_in(claude_home: Path, codex_home: Path) -> Iterator[File]:
    found: dict[Writer, Iterator[str]] = {
        "claude": claude.transcripts(claude_home),
        "codex": codex.transcripts(codex_home),
    }
    for writer, paths in found.items():
        for path in paths:
            with suppress(OSError):  # deleted since it was listed
                stat = os.stat(path)  # noqa: PTH116
                if S_ISREG(stat.st_mode):  # opening a pipe would wait for ever
                    yield File(writer, path, stat.st_mtime_ns, stat.st_size)


def ties_of(file: File) -> list[str]:
    """The ids that a file mentions. Files that have one in common are of one family."""
    return (claude.ties if file.writer == "claude" else codex.ties)(Path(file.path))


def families_of(ties: Mapping[File, list[str]]) -> list[Family]:
    """Group the files that are tied to each other, directly or not. The family changed last comes first."""
    tied: dict[tuple[str, str], list[File]] = defaultdict(list)
    for file, names in ties.items():
        for name in names:
            tied[file.writer, name].append(file)
    families, seen = [], set[File]()
    for first in ties:
        family, reached = [], [first]
        while reached:
            if (file := reached.pop()) not in seen:
                seen.add(file)
                family.append(file)
                reached += (other for name in ties[file] for other in tied.pop((file.writer, name), []))
        if family:
            families.append(tuple(sorted(family, key=lambda file: file.path)))
    return sorted(families, key=lambda files: max(file.modified for file in files), reverse=True)


def threads_of(family: Family, problems: list[str], *, details: bool) -> list[Thread]:
    read = claude.read if family[0].writer == "claude" else codex.read
    return [thread for thread in read([Path(f.path) for f in family], problems, details=details) if thread.turns]
