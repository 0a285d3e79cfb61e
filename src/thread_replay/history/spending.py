"""What a person spent in a period, on which models, and which of their turns could become tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.history.indexing import Entry


@dataclass(frozen=True)
class Candidate:
    """A turn that seems to edit files. Only rewinding it tells whether it is fit."""

    thread: str
    number: int
    """Counted from 1."""
    repo: str | None
    at: datetime | None
    model: str | None
    effort: str | None
    cost_usd: float | None

    @property
    def id(self) -> str:
        return f"{self.thread}:{self.number}"


@dataclass
class ModelSpend:
    """The turns that one model led at one effort. Their subagents count with them, whatever model those ran on."""

    model: str
    effort: str | None
    """None where the transcripts do not record it."""
    usd: float | None = None
    turns: int = 0


@dataclass(frozen=True)
class Spending:
    usd: float | None
    is_lower_bound: bool
    by_model: list[ModelSpend]
    """The dearest first. Those with no known cost come last, by their number of turns."""
    candidates: list[Candidate]
    """The latest first."""


def spending(entries: Iterable[Entry], since: datetime | None) -> Spending:
    """Sum up the turns that began at or after `since`."""
    costs, is_lower_bound, candidates = [], False, []
    models: dict[tuple[str, str | None], ModelSpend] = {}
    for entry in entries:
        turns = [(n, turn) for n, turn in enumerate(entry.turn_entries, 1) if epoch(turn.at) >= epoch(since)]
        if not turns:
            continue
        is_lower_bound |= entry.cost_basis not in ("priced", "reported")
        # Rewound turns and requests that left no row were paid for too, so every turn carries an equal part of them.
        unplaced = max((entry.cost_usd or 0) - sum(turn.cost_usd or 0 for turn in entry.turn_entries), 0)
        for number, turn in turns:
            usd = (turn.cost_usd or 0) + unplaced / entry.turns
            costs.append(usd)
            if turn.model:
                spend = models.setdefault((turn.model, turn.effort), ModelSpend(turn.model, turn.effort))
                spend.usd, spend.turns = (spend.usd or 0) + usd or None, spend.turns + 1
            if turn.seems_to_edit:
                candidates.append(
                    Candidate(entry.id, number, entry.repo, turn.at, turn.model, turn.effort, turn.cost_usd)
                )
    return Spending(
        usd=sum(costs) or None,
        is_lower_bound=is_lower_bound,
        by_model=sorted(models.values(), key=lambda spend: (-(spend.usd or 0), -spend.turns, spend.model)),
        candidates=sorted(candidates, key=lambda turn: (epoch(turn.at), turn.thread, turn.number), reverse=True),
    )
