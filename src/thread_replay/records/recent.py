"""Reuse an answer that is slow to get, for a short while and only as long as what it rests on is unchanged."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

from thread_replay.records.base import digest

T = TypeVar("T")


class Recent(Generic[T]):
    """Answers by key, each kept for `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._answers: dict[str, tuple[float, T]] = {}

    @staticmethod
    def key(inputs: object, files: Iterable[Path]) -> str:
        """A key that changes when the inputs do, or when one of the files is made, written or deleted."""
        return digest([inputs, [(file, os.access(file, os.F_OK) and file.stat().st_mtime_ns) for file in files]])

    def get(self, key: str) -> T | None:
        until, answer = self._answers.get(key, (0, None))
        return answer if time.monotonic() < until else None

    def keep(self, key: str, answer: T) -> T:
        self._answers[key] = time.monotonic() + self._seconds, answer
        return answer

    def clear(self) -> None:
        self._answers.clear()
