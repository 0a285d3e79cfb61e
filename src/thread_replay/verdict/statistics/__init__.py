"""Paired statistics for small batches, as pure functions. docs/verdicts.md gives the method."""

from thread_replay.verdict.statistics.quality import FEWEST_THREADS, detectable

__all__ = ["FEWEST_THREADS", "detectable"]
