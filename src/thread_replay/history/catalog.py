"""An index of one person's threads, kept in memory and in a cache file that may be deleted."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from stat import S_ISREG
from typing import Literal

import msgspec
from msgspec import Struct

from thread_replay import __version__
from thread_replay.costs.prices import PriceBook
from thread_replay.errors import Refusal
from thread_replay.history import claude, codex
from thread_replay.history.pricing import cost_of
from thread_replay.history.threads import Source, Thread
from thread_replay.records.base import by_prefix, digest
from thread_replay.records.files import write_bytes
from thread_replay.records.usage import CostBasis

Writer = Literal["claude", "codex"]
SEARCHED_CHARACTERS = 8_000
READERS_EDITION = 2
"""Raise it when the readers would list a file differently, so that caches are dropped."""


class File(Struct, frozen=True, array_like=True):
    writer: Writer
    path: str
    modified: int
    size: int


Family = tuple[File, ...]
"""Files that must be read together: a thread with its forks, subagents and later segments."""


class Entry(Struct, array_like=True):
    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: int
    cost_usd: float | None
    cost_basis: CostBasis
    models: list[str]
    words: str


class Reading(Struct, array_like=True):
    entries: list[Entry]
    problems: list[str]


class Cache(Struct):
    edition: str = ""
    ties: list[tuple[File, list[str]]] = []
    readings: list[tuple[Family, Reading]] = []


class Catalog:
    """Safe to use from several threads. Every method but `entries` and `problems` blocks."""

    def __init__(self, claude_home: Path, codex_home: Path, cache_folder: Path) -> None:
        self.claude_home, self.codex_home = claude_home, codex_home
        self._cache_file = cache_folder / f"catalog-{digest((claude_home, codex_home))}.msgpack"
        self._refreshing = threading.Lock()
        self._edition: str | None = None
        self._ties: dict[File, list[str]] = {}
        self._readings: dict[Family, Reading] = {}
        self._imports: dict[str, str] = {}

    def refresh(self, prices: PriceBook) -> None:
        """Read what is new or changed, latest first."""
        with self._refreshing:
            self._load(f"{__version__} {READERS_EDITION} {prices.edition}")
            self._imports = codex.imports(self.codex_home)
            known = self._ties
            self._ties = {file: known[file] if file in known else _ties_of(file) for file in self._files()}
            families = sorted(_families(self._ties), key=lambda files: max(f.modified for f in files), reverse=True)
            self._readings = {family: self._readings[family] for family in families if family in self._readings}
            unread = [family for family in families if family not in self._readings]
            for family in unread:
                problems: list[str] = []
                threads = _read(family, problems, details=False)
                self._readings[family] = Reading([_entry(thread, prices) for thread in threads], problems)
            if unread:
                self._save()

    def entries(self) -> list[Entry]:
        """The threads read so far, latest first. An import is listed only when its original is gone."""
        entries = {entry.id: entry for reading in list(self._readings.values()) for entry in reading.entries}
        listed = [e for e in entries.values() if not (e.source == "imported" and self._imports.get(e.id) in entries)]
        return sorted(listed, key=lambda e: (e.started_at.timestamp() if e.started_at else 0, e.id), reverse=True)

    def problems(self) -> list[str]:
        return [problem for reading in list(self._readings.values()) for problem in reading.problems]

    def repositories(self) -> list[Path]:
        """The folders that threads were held in, some of which may be gone."""
        return sorted({Path(entry.repo) for entry in self.entries() if entry.repo})

    def full_id(self, prefix: str) -> str:
        """The id of an import stands for that of its original. Call `refresh` first."""
        homes = self._homes()
        name = by_prefix(prefix, homes, "thread", "List the threads, and give one of their ids.")
        return self._imports[name] if self._imports.get(name) in homes else name

    def thread(self, prefix: str) -> Thread:
        """Read one thread in full. Call `refresh` first."""
        name = self.full_id(prefix)
        problems: list[str] = []
        family = self._homes().get(name)
        for thread in _read(family, problems, details=True) if family else ():
            if thread.id == name:
                return thread
        raise Refusal(" ".join([f"Thread {name} can no longer be read.", *problems]), "List the threads again.")

    def _homes(self) -> dict[str, Family]:
        return {entry.id: family for family, reading in list(self._readings.items()) for entry in reading.entries}

    def _files(self) -> Iterator[File]:
        found: dict[Writer, Iterator[Path]] = {
            "claude": claude.transcripts(self.claude_home),
            "codex": codex.transcripts(self.codex_home),
        }
        for writer, paths in found.items():
            for path in paths:
                with suppress(OSError):  # deleted since it was listed
                    stat = path.stat()
                    if S_ISREG(stat.st_mode):  # opening a pipe would wait for ever
                        yield File(writer, str(path), stat.st_mtime_ns, stat.st_size)

    def _load(self, edition: str) -> None:
        if edition == self._edition:
            return
        try:
            saved = msgspec.msgpack.decode(self._cache_file.read_bytes(), type=Cache)
        except (OSError, ValueError):
            saved = Cache()
        if saved.edition != edition:
            saved = Cache()
        self._edition, self._ties, self._readings = edition, dict(saved.ties), dict(saved.readings)

    def _save(self) -> None:
        saved = Cache(self._edition or "", list(self._ties.items()), list(self._readings.items()))
        with suppress(OSError, UnicodeError):
            write_bytes(self._cache_file, msgspec.msgpack.encode(saved))


def _ties_of(file: File) -> list[str]:
    return (claude.ties if file.writer == "claude" else codex.ties)(Path(file.path))


def _read(family: Family, problems: list[str], *, details: bool) -> list[Thread]:
    read = claude.read if family[0].writer == "claude" else codex.read
    return [thread for thread in read([Path(f.path) for f in family], problems, details=details) if thread.turns]


def _families(ties: dict[File, list[str]]) -> Sequence[Family]:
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
    return families


def _entry(thread: Thread, prices: PriceBook) -> Entry:
    cost = cost_of(thread, prices)
    repo = _repository_of(thread.cwd) if thread.cwd else None
    words = "\n".join([thread.id, thread.title, repo or "", *(turn.prompt for turn in thread.turns)])
    return Entry(
        id=thread.id,
        source=thread.source,
        title=thread.title,
        repo=repo,
        started_at=thread.started_at,
        turns=len(thread.turns),
        cost_usd=cost.usd,
        cost_basis=cost.basis,
        models=list(cost.tokens),
        words=words[:SEARCHED_CHARACTERS].casefold(),
    )


@cache
def _repository_of(cwd: str) -> str:
    with suppress(OSError, ValueError):
        for folder in (Path(cwd), *Path(cwd).parents):
            if (folder / ".git").exists():
                return str(folder)
    return cwd
