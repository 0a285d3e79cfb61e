"""Split a list into pages. A cursor is an offset into the list."""

from collections.abc import Sequence
from typing import TypeVar

from thread_replay.errors import Refusal

T = TypeVar("T")


def one_page(items: Sequence[T], cursor: str | None, limit: int | None) -> tuple[Sequence[T], str | None]:
    """One page, and the cursor of the next."""
    if cursor and not cursor.isdecimal():
        raise Refusal(f"Unknown cursor {cursor!r}.", "Give the next_cursor of the page before, or none.")
    start = int(cursor or 0)
    end = start + limit if limit else len(items)
    return items[start:end], str(end) if end < len(items) else None
