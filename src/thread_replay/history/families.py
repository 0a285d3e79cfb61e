"""Find the transcripts, and group those that must be read together."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from msgspec import Struct

from thread_replay.agents.readers import READERS
from thread_replay.agents.transcripts.threads import Thread


class File(Struct, frozen=True, array_like=True):
    writer: str
    path: str
    modified: int
    size: int


Family = tuple[File, ...]
"""A thread's files, with those of its forks, subagents and later segments."""


def files_in(homes: Mapping[str, Path]) -> Iterator[File]:
    for writer, home in homes.items():
        for path in READERS[writer].transcripts(home):
            with suppress(OSError):  # deleted since it was listed
                stat = os.stat(path)  # noqa: PTH116
                if S_ISREG(stat.st_mode):  # opening a pipe would wait for ever
                    yield File(writer, path, stat.st_mtime_ns, stat.st_size)


def size_of(family: Family) -> int:
    return sum(file.size for file in family)


def ties_of(file: File) -> list[str]:
    """Return the ids that a file mentions. Files that have one in common are of one family."""
    return READERS[file.writer].ties(Path(file.path))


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
    read = READERS[family[0].writer].read
    return [thread for thread in read([Path(f.path) for f in family], problems, details=details) if thread.turns]
