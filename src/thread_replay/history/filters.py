"""Narrow the history to a period or a repository, as a person types them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry
from thread_replay.records.base import now
from thread_replay.records.caller import Caller

_AGE = re.compile(r"(\d{1,4}) ?([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_since(typed: str | None) -> datetime | None:
    """The moment that a date or an age stands for."""
    if not typed:
        return None
    if age := _AGE.fullmatch(typed.strip().lower()):
        return now() - timedelta(hours=int(age[1]) * _HOURS[age[2]])
    try:
        return datetime.fromisoformat(typed.strip()).astimezone()
    except ValueError as error:
        remedy = "Give a date such as 2026-12-01, or an age such as 7d."
        raise Refusal(f"Cannot read since={typed!r}.", remedy) from error


def in_repo(entries: Sequence[Entry], typed: str, caller: Caller) -> list[Entry]:
    """The threads that were held in a folder of this name, or at or below this path."""
    repos = {repo for repo in {entry.repo for entry in entries} if repo and _is_repo(Path(repo), typed, caller)}
    return [entry for entry in entries if entry.repo in repos]


def _is_repo(repo: Path, typed: str, caller: Caller) -> bool:
    """Whether `typed` names this repository or a folder above it. Either may lead through a symbolic link."""
    with suppress(OSError, ValueError, RuntimeError):
        real, wanted = repo.resolve(), caller.path(typed)
        if real.name == typed or repo.is_relative_to(wanted) or real.is_relative_to(wanted.resolve()):
            return True
    return repo.name == typed
