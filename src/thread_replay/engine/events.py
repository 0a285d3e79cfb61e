"""An agent's events, as a line in the run's log and as the activity that a status shows."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from thread_replay.agents.protocol import Activity, Event, Prompted
from thread_replay.records.base import now
from thread_replay.workspace.slots import SLOT_PATTERN

LOGGED_CHARACTERS = 20_000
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
            return f"{kind.capitalize()}: {without_noise(text[:1000])}"
    return None


def without_noise(text: str) -> str:
    return _NOISE.sub("", text)
