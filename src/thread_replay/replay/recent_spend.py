"""How much of the person's recent work a hand-picked batch stands for."""

from collections import Counter
from collections.abc import Sequence

from thread_replay.history.indexing import Entry
from thread_replay.records.base import now
from thread_replay.records.plans import MONTH, RecentSpend
from thread_replay.records.tasks import Task

REACH = 2
"""A saving is carried over to threads that cost up to this many times the dearest one replayed."""
WHOLE = 0.9
"""A task is a whole thread if it holds this share of the thread's cost."""


def recent_spend(entries: Sequence[Entry], tasks: Sequence[Task]) -> RecentSpend | None:
    """The person's recent spend, and the part of it that these tasks stand for.

    That is the last 30 days or, where those hold nothing, the 30 days up to the latest thread. Whole threads stand for
    others like them. Parts of threads stand only for themselves.
    """
    replayed = [(t.thread, t.reference) for t in tasks if t.thread and t.reference and not t.is_kept_out]
    costs = [(thread, reference.cost_usd) for thread, reference in replayed if reference.cost_usd]
    dated = [(entry.started_at, entry.cost_usd, entry) for entry in entries if entry.started_at and entry.cost_usd]
    if not (costs and dated):
        return None
    latest = max(started for started, _, _ in dated)
    until = now() if latest > now() - MONTH else latest
    recent = {entry.id: (usd, entry) for started, usd, entry in dated if started > until - MONTH}
    models = {model for _, reference in replayed for model in reference.tokens}

    thread_usd, pieces = {entry.id: usd for _, usd, entry in dated}, Counter(thread for thread, _ in costs)
    whole = [usd for thread, usd in costs if pieces[thread] == 1 and usd >= WHOLE * thread_usd.get(thread, 0)]
    if are_whole := len(whole) >= WHOLE * len(costs):
        largest = REACH * max(whole)
        alike = [(usd, entry) for usd, entry in recent.values() if usd <= largest and models.intersection(entry.models)]
    else:
        alike = [(usd, recent[thread][1]) for thread, usd in costs if thread in recent]
    used = {task.thread for task in tasks}
    return RecentSpend(
        until=until.date(),
        total_usd=sum(usd for usd, _ in recent.values()),
        alike_usd=sum(usd for usd, _ in alike),
        lower_bound=any(entry.cost_basis == "lower_bound" for _, entry in alike),
        whole_threads=are_whole,
        spare_tasks=sum(entry.id not in used for entry in entries if entry.repo),
    )
