"""How far a batch has come, as the page counts it."""

from collections import Counter
from dataclasses import dataclass

from thread_replay.engine.states import natural_end
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run


@dataclass(frozen=True)
class Progress:
    states: Counter[str]
    """Of the runs that were needed, so that a complete batch has done all of its total."""
    unneeded: int


def progress_of(runs: list[tuple[RunSpec, Run]], role: str) -> Progress:
    chosen = [(spec, run) for spec, run in runs if spec.role == role]
    needed = [run for spec, run in chosen if run.state != "skipped" or natural_end([(spec, run)]) != "complete"]
    return Progress(Counter(run.state for run in needed), len(chosen) - len(needed))
