"""An index of one person's threads, kept in memory and in a cache file that may be deleted."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from thread_replay import __version__
from thread_replay.agents.readers import READERS
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.engine.prices import PriceBook
from thread_replay.errors import Refusal
from thread_replay.history.families import Family, File, families_of, files_in, size_of, threads_of, ties_of
from thread_replay.history.indexing import Entry, Reading, index
from thread_replay.records.agents import IMPORTED
from thread_replay.records.base import by_prefix, digest, now
from thread_replay.records.notices import Notice
from thread_replay.storage.files import write_bytes

READERS_EDITION = 9
"""Raise it when the readers would list a file differently, so that caches are dropped."""


class Cache(Struct):
    edition: str = ""
    ties: list[tuple[File, list[str]]] = []
    readings: list[tuple[Family, Reading]] = []


class Catalog:
    """Lists threads and reads one in full. It is safe to share between threads; `refresh` and `thread` block."""

    def __init__(self, homes: Mapping[str, Path], cache_folder: Path) -> None:
        self.homes = dict(sorted(homes.items()))
        self._cache_file = cache_folder / f"catalog-{digest(tuple(self.homes.values()))}.msgpack"
        self._refreshing = threading.Lock()
        self._edition: str | None = None
        self._files: list[File] | None = None
        self._listed_at = 0.0
        self.backlog = 0
        """The bytes that a refresh under way has set out to read."""
        self._ties: dict[File, list[str]] = {}
        self._readings: dict[Family, Reading] = {}
        self._imports: dict[str, str] = {}

    def refresh(self, prices: PriceBook) -> None:
        """Read what is new or changed, latest first. Callers that queue up meanwhile share the next refresh."""
        asked_at = time.monotonic()
        with self._refreshing:
            self._load(f"{__version__} {READERS_EDITION} {prices.edition}")
            if self._listed_at > asked_at:
                return
            listed_at, files = time.monotonic(), list(files_in(self.homes))
            self._imports = {
                copy: original
                for name, home in self.homes.items()
                for copy, original in READERS[name].originals(home).items()
            }
            if files != self._files:
                self._catch_up(files, prices)
            self._files, self._listed_at = files, listed_at

    def _catch_up(self, files: list[File], prices: PriceBook) -> None:
        self._ties = {file: self._ties[file] if file in self._ties else ties_of(file) for file in files}
        families = families_of(self._ties)
        self._readings = {family: self._readings[family] for family in families if family in self._readings}
        if unread := [family for family in families if family not in self._readings]:
            self.backlog = sum(map(size_of, unread))
            index(unread, prices, self._readings)
            self.backlog = 0
            self._save()

    def entries(self) -> list[Entry]:
        """Return the threads read so far, latest first. An import is listed only when its original is gone."""
        entries = {entry.id: entry for reading in list(self._readings.values()) for entry in reading.entries}
        listed = [e for e in entries.values() if not (e.source == IMPORTED and self._imports.get(e.id) in entries)]
        return sorted(listed, key=lambda e: (e.started_at.timestamp() if e.started_at else 0, e.id), reverse=True)

    def problems(self) -> list[str]:
        return [problem for reading in list(self._readings.values()) for problem in reading.problems]

    def deleted_since(self, since: datetime) -> list[Notice]:
        """Return a notice for each agent that has by now deleted its transcripts of that time."""
        limits = filter(None, (READERS[name].retention(home) for name, home in self.homes.items()))
        days = (now() - since).days
        return [Notice(code="transcripts_deleted", text=each.text, rank="minor") for each in limits if days > each.days]

    def repositories(self) -> list[Path]:
        """Return the folders that threads were held in, some of which may be gone."""
        return [Path(repo) for repo in sorted({entry.repo for entry in self.entries() if entry.repo})]

    def full_id(self, prefix: str) -> str:
        """Return the id that `prefix` names, or its original's if that thread is an import. Call `refresh` first."""
        known = self._families_by_thread()
        name = by_prefix(prefix, known, "thread", "List the threads, and give one of their ids.")
        return self._imports[name] if self._imports.get(name) in known else name

    def thread(self, prefix: str) -> Thread:
        """Read one thread in full. Call `refresh` first."""
        name = self.full_id(prefix)
        problems: list[str] = []
        family = self._families_by_thread().get(name)
        for thread in threads_of(family, problems, details=True) if family else ():
            if thread.id == name:
                return thread
        raise Refusal(" ".join([f"Thread {name} can no longer be read.", *problems]), "List the threads again.")

    def _families_by_thread(self) -> dict[str, Family]:
        return {entry.id: family for family, reading in list(self._readings.items()) for entry in reading.entries}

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
        self._files, self._listed_at = None, 0

    def _save(self) -> None:
        saved = Cache(self._edition or "", list(self._ties.items()), list(self._readings.items()))
        with suppress(OSError, UnicodeError):
            write_bytes(self._cache_file, msgspec.msgpack.encode(saved), durable=False)
