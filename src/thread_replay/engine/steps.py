"""What a run did, step by step, from its log of events."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from thread_replay.api.comparisons import Step
from thread_replay.engine.events import without_noise
from thread_replay.records.base import Record
from thread_replay.secrets import masked

_RENAMED = {"prompted": "prompt", "message": "reply"}


class _Logged(Record):
    event: str
    kind: str | None = None
    text: str = ""


def steps_of(run_folder: Path) -> list[Step]:
    """Empty for a run that has not started. It reads a file."""
    log = run_folder / "events.jsonl"
    return list(_steps(log.read_bytes())) if log.exists() else []


def _steps(log: bytes) -> Iterator[Step]:
    for line in log.splitlines():
        with suppress(ValidationError):  # the last line of a running or crashed run may be cut off
            logged = _Logged.model_validate_json(line)
            if logged.event in ("prompted", "activity") and logged.text:
                kind = logged.kind or logged.event
                text = without_noise(logged.text) if kind in ("command", "read", "edit") else logged.text
                yield Step(kind=_RENAMED.get(kind, kind), text=masked(text))
