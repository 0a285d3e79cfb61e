"""page.json: what was last typed on the page. A browser's own storage is tied to a port, and ports change."""

from pathlib import Path

from pydantic import Field, JsonValue

from thread_replay.records.base import Record, Stored
from thread_replay.storage.files import read_record, write_record


class SavedDraft(Stored):
    draft: dict[str, JsonValue] = Field(default_factory=dict)


class DraftEdit(Record):
    changes: dict[str, JsonValue] = Field(
        default_factory=dict, description='By path, such as "replay/models". Null removes.'
    )


def load_draft(state: Path) -> SavedDraft:
    path = state / "page.json"
    return read_record(path, SavedDraft) if path.exists() else SavedDraft()


def save_draft(state: Path, edit: DraftEdit) -> None:
    """Apply one tab's edit. This is not async, so two tabs' edits cannot interleave."""
    saved = load_draft(state)  # refuses a file that is corrupt or newer, which must not be overwritten
    for path, value in edit.changes.items():
        *parents, last = path.split("/")
        node = saved.draft
        for name in parents:
            child = node.get(name)
            node[name] = node = child if isinstance(child, dict) else {}
        if value is None:
            node.pop(last, None)
        else:
            node[last] = value
    write_record(state / "page.json", saved)
