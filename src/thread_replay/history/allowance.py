"""Estimate how many dollars of work, at API prices, a subscription's longest allowance window holds.

Transcripts record how full the window is after each request. The estimate is what the turns cost, over how far they
filled it. A rise between two turns came from work that has no transcript here, and is left out.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from thread_replay.agents.transcripts.threads import epoch
from thread_replay.history.indexing import Entry

LEAST_RISE = 5
"""In percentage points. Readings are whole numbers, so a smaller rise says too little."""
ROUNDING = 1
RECENT_SECONDS = 35 * 86_400
"""Providers change their allowances, so only turns this near to the latest one count."""
SAME_WINDOW_SECONDS = 600


@dataclass(frozen=True)
class Allowance:
    usd: float
    days: float
    """The length of the window."""

    def share(self, usd: float) -> float:
        """Return the share of one window that work of this cost uses."""
        return usd / self.usd

    def days_at(self, usd_a_day: float) -> float:
        """Return how long one window's allowance lasts at this pace, which must be above zero."""
        return self.usd / usd_a_day


def estimate_allowance(entries: Iterable[Entry]) -> Allowance | None:
    """Return the allowance of the plan that was used last, or None where the transcripts tell too little."""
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
