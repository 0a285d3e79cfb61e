"""What the state folder remembers of an export, so that an import need not take a job's word for its tasks."""

import re
from pathlib import Path, PurePosixPath

from pydantic import Field

from thread_replay.records.base import Record, Stored
from thread_replay.records.plans import Plan

ROOT = PurePosixPath("/app")
"""The workspace, in a trial's container."""
RESULT_FOLDER = "result"
"""Among a trial's artifacts. It holds the patch and its checksum."""
_TASK_NAME = re.compile(r"replay-([0-9a-f]{10})-\d+")


class ExportedTask(Record):
    task: str
    digest: str = Field(description="Of its folder, as Harbor's lock files give it.")
    concealed: list[str] = Field(default_factory=list, description="Files that were left out or masked.")


class Export(Stored):
    """exports/ID.json."""

    id: str
    plan: Plan
    tasks: dict[str, ExportedTask] = Field(default_factory=dict, description="By the names that Harbor knows.")


def export_path(state: Path, export: str) -> Path:
    return state / "exports" / f"{export}.json"


def task_name(export: str, number: int) -> str:
    """A task's name on Harbor. It says nothing of the work, since agents and other tenants may see it."""
    return f"replay-{export}-{number:04}"


def export_of(name: str) -> str | None:
    """The export that a task's name belongs to."""
    found = _TASK_NAME.fullmatch(name)
    return found[1] if found else None


def step_names(prompts: int) -> list[str]:
    """The names of a task's steps on Harbor: one for each prompt, or none for a single prompt."""
    return [f"turn-{number}" for number in range(1, prompts + 1)] if prompts > 1 else []
