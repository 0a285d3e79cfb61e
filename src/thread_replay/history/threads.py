"""A thread, in the same terms whichever agent wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from thread_replay.records.usage import Tokens

Source = Literal["claude", "codex", "imported"]
TITLE_LENGTH = 100


@dataclass(slots=True)
class Request:
    """One call to a model."""

    model: str
    tokens: Tokens
    at: datetime | None
    undercounted: bool = False


@dataclass(slots=True)
class Edit:
    """A change that the agent made through its editing tools. One of `after`, `hunks` and `deleted` says how."""

    path: str
    at: datetime | None
    before: str | None = None
    after: str | None = None
    hunks: str | None = None
    deleted: bool = False


@dataclass(slots=True)
class Turn:
    prompt: str
    at: datetime | None
    reply: str = ""
    ended_at: datetime | None = None


@dataclass(slots=True)
class Reported:
    """The agent's own total, which also covers requests that left no row."""

    usd: float | None
    tokens: dict[str, Tokens]


@dataclass(slots=True)
class Thread:
    id: str
    source: Source
    cwd: str | None = None
    branch: str | None = None
    given_title: str | None = None
    recorded_commit: str | None = None
    turns: list[Turn] = field(default_factory=list)
    inherited: list[Turn] = field(default_factory=list)
    """A fork's conversation before it was forked."""
    requests: list[Request] = field(default_factory=list)
    """Its own and its subagents', on rewound branches too."""
    edits: list[Edit] = field(default_factory=list)
    reported: Reported | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        words = " ".join((self.given_title or self.turns[0].prompt)[: TITLE_LENGTH * 4].split())
        return words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1] + "…"

    @property
    def started_at(self) -> datetime | None:
        return self.turns[0].at

    @property
    def seconds(self) -> float | None:
        """The time the agent worked, without the person's pauses."""
        spans = list(self._spans())
        return sum(spans) if spans else None

    def _spans(self) -> Iterator[float]:
        for turn in self.turns:
            if turn.at and turn.ended_at:
                yield max((turn.ended_at - turn.at).total_seconds(), 0)
