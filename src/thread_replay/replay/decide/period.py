"""The stretch of a person's history that a decision is about."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from thread_replay.errors import Refusal
from thread_replay.history.filters import in_repo, parse_since
from thread_replay.history.spending import Candidate, Spending, spending
from thread_replay.planning.planner import Planner
from thread_replay.records.base import now
from thread_replay.records.plans import MONTH

USE_COMMITS = "replay `commits` of a repository, such as HEAD~100..HEAD, with `strategy` cheapest_first"


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    spending: Spending
    earlier: list[Candidate]
    """The editing turns before it, which may be drawn where its own are too few. None are if the person set it."""

    @property
    def days(self) -> int:
        return max(round((self.end - self.start) / timedelta(days=1)), 1)


def find_period(typed: str | None, repo: str | None, planner: Planner) -> Period:
    """Find the period to decide on, with its spend and its editing turns. It blocks.

    It begins at the `typed` date or age. Without one it is the last 30 days or, where those hold nothing, the 30 days
    up to the latest turn.
    """
    since, catalog = parse_since(typed), planner.catalog
    planner.report("Reading your history")
    catalog.refresh(planner.prices)
    entries = [entry for entry in catalog.entries() if entry.id != planner.caller.thread]
    if not entries:
        cause = f"No threads were found in {' or '.join(map(str, catalog.homes.values()))}."
        raise Refusal(cause, f"Work with Codex or Claude Code for a while, or {USE_COMMITS}.")
    if repo and not (entries := in_repo(entries, repo, planner.caller)):
        raise Refusal(f"No thread was held in {repo}.", f"Leave out `repo`, or {USE_COMMITS}.")
    candidates = spending(entries, since).candidates
    if not candidates:
        cause = f"No turn {f'since {since:%Y-%m-%d} ' if since else ''}edited files, so there is no work to replay."
        raise Refusal(cause, f"{'Give an earlier `since`, or' if since else 'Instead,'} {USE_COMMITS}.")
    latest = candidates[0].at or now()
    end = now() if latest > now() - MONTH else latest
    recent = spending(entries, since or end - MONTH)
    within = {turn.id for turn in recent.candidates}
    # Days before the history began would thin out its monthly spend.
    start = max(since, min(candidates[-1].at or since, end - MONTH)) if since else end - MONTH
    return Period(start, end, recent, [turn for turn in candidates if turn.id not in within])
