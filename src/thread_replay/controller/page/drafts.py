"""page.json: what was last typed on the page. A browser's own storage is tied to a port, and ports change."""

from pathlib import Path

from anyio import to_thread
from pydantic import Field, JsonValue

from thread_replay.records.base import Stored
from thread_replay.records.files import read_record, write_record


class SavedDraft(Stored):
    draft: dict[str, JsonValue] = Field(default_factory=dict)


def load_draft(state: Path) -> SavedDraft:
    path = state / "page.json"
    return read_record(path, SavedDraft) if path.exists() else SavedDraft()


async def save_draft(state: Path, saved: SavedDraft) -> None:
    load_draft(state)  # refuses a file that is corrupt or newer, which must not be overwritten
    await to_thread.run_sync(write_record, state / "page.json", SavedDraft(draft=saved.draft))
