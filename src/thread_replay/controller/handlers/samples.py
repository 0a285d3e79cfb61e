"""A sample of threads that are fit for a verdict. It is only ever a list to look at: nothing is previewed or run."""

from collections.abc import Sequence
from functools import cache

from thread_replay.api.threads import Sample
from thread_replay.errors import Refusal
from thread_replay.history.indexing import Entry
from thread_replay.history.sampling import draw, fit_usd, spend
from thread_replay.planning.planner import Planner, counted
from thread_replay.planning.thread_tasks import rewind_context
from thread_replay.rewind.tasks import rewind
from thread_replay.scoring.versions import known_reference

FEWEST_TO_STAND_FOR = 10


def sample_of(matching: Sequence[Entry], count: int, seed: int, planner: Planner) -> tuple[list[Entry], Sample]:
    """In the order of `matching`. It blocks."""
    context = rewind_context(planner)

    def is_fit(entry: Entry) -> bool:
        return rewinds_well(entry.id)

    @cache
    def rewinds_well(thread: str) -> bool:
        try:
            [found] = rewind(planner.catalog.thread(thread), context)
        except Refusal:
            return False
        return found.task.fit_for_verdict and known_reference(found.task) is not None

    drawn, total = draw(matching, count, seed, is_fit), spend(planner.catalog.entries())
    chosen = {entry.id for entry in drawn.threads}
    share = round(fit_usd(matching, is_fit) / total, 4) if total else None
    summary = f"{counted(len(chosen), 'thread')} drawn with seed {seed}, evenly from the cheapest to the dearest."
    if unfit := drawn.tried - len(chosen):
        summary += f" {unfit} more {'was' if unfit == 1 else 'were'} tried and not fit for a verdict."
    if len(chosen) < count:
        summary += f" That is fewer than the {count} asked for."
    if len(chosen) < FEWEST_TO_STAND_FOR:
        summary += " So few cannot stand for the rest of your work."
    elif share is not None:
        summary += f" They stand for about {share:.0%} of your recorded spend."
    sample = Sample(
        seed=seed, threads=[entry.id for entry in drawn.threads], tried=drawn.tried, spend_share=share, summary=summary
    )
    return [entry for entry in matching if entry.id in chosen], sample
