"""A run's log of events: writing it, reading it back as steps, and the activity that a status shows."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from thread_replay.agents.protocol import Activity, Event, Prompted
from thread_replay.api.comparisons import Step
from thread_replay.records.base import Record, now
from thread_replay.secrets import masked
from thread_replay.workspace.slots import SLOT_PATTERN

LOGGED_CHARACTERS = 20_000
_RENAMED = {"prompted": "prompt", "message": "reply"}
_NOISE = re.compile(rf"^\S*sh -l?c |{SLOT_PATTERN}/open/work/[^/]+/")  # the shell, and the way to the workspace


def log_event(folder: Path, event: Event) -> None:
    fields = {k: v[:LOGGED_CHARACTERS] if isinstance(v, str) else v for k, v in asdict(event).items()}
    with (folder / "events.jsonl").open("a") as log:
        log.write(json.dumps({"at": now().isoformat(), "event": type(event).__name__.lower(), **fields}) + "\n")


def activity_of(event: Event) -> str | None:
    match event:
        case Prompted() | Activity("output", _):
            return "Waiting for the model"
        case Activity(kind, text):
            return f"{kind.capitalize()}: {_without_noise(text[:1000])}"
    return None


def _without_noise(text: str) -> str:
    return _NOISE.sub("", text)


class _Logged(Record):
    event: str
    kind: str | None = None
    text: str = ""


def steps_of(run_folder: Path) -> list[Step]:
    """Read what a run did from its log. A run that has not started has no steps."""
    log = run_folder / "events.jsonl"
    return list(_steps(log.read_bytes())) if log.exists() else []


def _steps(log: bytes) -> Iterator[Step]:
    for line in log.splitlines():
        with suppress(ValidationError):  # the last line of a running or crashed run may be cut off
            logged = _Logged.model_validate_json(line)
            if logged.event in ("prompted", "activity") and logged.text:
                kind = logged.kind or logged.event
                text = _without_noise(logged.text) if kind in ("command", "read", "edit") else logged.text
                yield Step(kind=_RENAMED.get(kind, kind), text=masked(text))
