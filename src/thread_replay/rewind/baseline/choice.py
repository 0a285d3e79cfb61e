"""The commit that a task starts from, and how sure that is."""

from dataclasses import dataclass
from typing import Literal

from thread_replay.rewind.events.head_moves import HeadMove
from thread_replay.rewind.repository import Commit


@dataclass(frozen=True)
class StartCommit:
    commit: Commit
    source: Literal["given", "recorded", "reflog", "search"]
    warning: str | None = None
    """Why it may be the wrong one, to follow "The start commit ..." in a caveat."""
    move: HeadMove | None = None
    """The branch change or pull that led to it."""
    left_behind: Commit | None = None
    """Where the thread was before that move."""
    confirmation: str | None = None
    """Why one that was found is the right one, to follow "The start commit ..."."""
    replaced: frozenset[str] = frozenset()
    """The short hashes of commits that earlier turns made on it, whose work is restored since they are gone."""
    continues: bool = False
    """The turns before left HEAD on it, or their work was committed as it."""

    @property
    def is_confirmed(self) -> bool:
        return self.source != "search" or bool(self.confirmation)
