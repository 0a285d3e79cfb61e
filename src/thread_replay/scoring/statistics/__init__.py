"""Paired statistics for small batches, as pure functions. docs/verdicts.md gives the method."""

from thread_replay.scoring.statistics.quality import DEFAULT_MARGIN, FEWEST_THREADS, detectable

__all__ = ["DEFAULT_MARGIN", "FEWEST_THREADS", "detectable"]
