"""A notice: one thing to tell the person, as a record. Code and tests go by its `code`, never by its words."""

from typing import Literal

from thread_replay.records.base import Record

Rank = Literal["unfit", "verdict", "minor"]
"""A notice keeps its task out of the verdict, bears on the verdict, or is merely worth knowing."""
RANKS: tuple[Rank, ...] = ("unfit", "verdict", "minor")


class Action(Record):
    """A step that the person can take. Each surface words it for itself: as a flag, a tool argument or a button."""

    argument: str
    """The argument of a preview to set, such as `reviewer`, `retry` or `extend`."""
    value: str | None = None


class Notice(Record):
    code: str
    text: str
    """Whole sentences that are true on every surface. Backticks mark the name of an argument, or a command."""
    rank: Rank = "verdict"
    task: str | None = None
    action: Action | None = None
