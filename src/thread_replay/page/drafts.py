"""The draft: all of the page's forms together, and page.json, where it is kept.

A browser's own storage would not do, since it is tied to a port, and ports change.
"""

from pathlib import Path
from urllib.parse import unquote

from pydantic import Field, JsonValue

from thread_replay.page.forms import ComposeForm, DecideForm, ExtendForm, Filters, Form, ReplayForm, ReviewForm
from thread_replay.records.base import Record, Stored
from thread_replay.storage.files import read_record, write_record


class LastVote(Record):
    pair: str
    winner: str


class VotingPlace(Record):
    """Where the person is in voting on one batch."""

    skipped: list[str] = Field(default_factory=list)
    last: LastVote | None = Field(None, description="The vote just made, until the next pair is asked for.")


class LastRehearsal(Record):
    """The latest rehearsal that was begun on the page, and the address of its price."""

    batch: str = ""
    origin: str = ""


class Draft(Record):
    filters: Filters = Field(default_factory=Filters)
    moved: dict[str, str] = Field(default_factory=dict, description="By a missing folder, quoted as in a URL.")
    ballots: dict[str, VotingPlace] = Field(default_factory=dict, description="By batch.")
    decide: DecideForm = Field(default_factory=DecideForm)
    replay: ReplayForm = Field(default_factory=ReplayForm)
    compose: ComposeForm = Field(default_factory=ComposeForm)
    review: ReviewForm = Field(default_factory=ReviewForm)
    extend: ExtendForm = Field(default_factory=ExtendForm)
    retry: Form = Field(default_factory=Form)
    rehearsal: LastRehearsal = Field(default_factory=LastRehearsal)

    @property
    def moved_folders(self) -> dict[str, str]:
        return {unquote(folder): repo.strip() for folder, repo in self.moved.items() if repo.strip()}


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
