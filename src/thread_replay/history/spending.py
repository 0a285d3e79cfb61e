"""Sum up what a person spent in a period, and estimate how much their subscription's allowance holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.history.indexing import Entry

LEAST_RISE = 5
"""In percentage points. Readings are whole numbers, so a smaller rise says too little."""
ROUNDING = 1
RECENT_SECONDS = 35 * 86_400
"""Providers change their allowances, so only turns this near to the latest one count."""
SAME_WINDOW_SECONDS = 600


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


@dataclass(frozen=True)
class Allowance:
    usd: float
    days: float
    """The length of the window."""

    def share(self, usd: float) -> float:
        """Return the share of one window that work of this cost uses."""
        return usd / self.usd


def estimate_allowance(entries: Iterable[Entry]) -> Allowance | None:
    """Estimate how many dollars of work, at API prices, the longest window of the last used plan holds.

    Transcripts record how full the window is after each request. The estimate is what the turns cost, over how far they
    filled it. A rise between two turns came from work that has no transcript here, and is left out. Returns None where
    the transcripts tell too little.
    """
    turns = [(turn, turn.allowance) for entry in entries for turn in entry.turn_entries if turn.allowance]
    if not turns:
        return None
    turns.sort(key=lambda pair: epoch(pair[0].at))
    last_turn, latest = turns[-1]
    usd = rise = fullest = resets_at = 0.0
    for turn, use in turns:
        is_old = epoch(turn.at) < epoch(last_turn.at) - RECENT_SECONDS
        if is_old or (use.plan, use.minutes) != (latest.plan, latest.minutes):
            continue
        if abs(use.resets_at - resets_at) > SAME_WINDOW_SECONDS or use.first_percent > fullest + ROUNDING:
            fullest, resets_at = use.first_percent, use.resets_at
        if use.last_percent < use.first_percent:  # the window was reset during the turn
            fullest = use.last_percent
        elif turn.cost_usd and use.last_percent < 100:  # work past the limit is paid from credits
            usd, rise = usd + turn.cost_usd, rise + max(use.last_percent - fullest, 0)
        fullest = max(fullest, use.last_percent)
    return Allowance(100 * usd / rise, latest.minutes / 1440) if rise >= LEAST_RISE else None
