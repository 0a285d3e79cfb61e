"""What a batch's runs are for, in terms that hold across batches: contenders, trials and evidence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thread_replay.records.models import Contender
from thread_replay.records.plans import RunSpec
from thread_replay.records.tasks import Task


class Trial(NamedTuple):
    """One contender on one task. A work run makes it."""

    contender: Contender | None
    """None for work that calls no model."""
    task: str
    repeat: int
    """From 1."""


class Evidence(NamedTuple):
    """A test result or a pair of ballots."""

    kind: str
    task: str
    trials: tuple[Trial, ...]
    method: str | None
    """The test command, or the reviewer."""


def trials_of(runs: Iterable[RunSpec]) -> dict[str, Trial]:
    """By run id. Repeats are numbered in the order of the runs."""
    seen, trials = Counter[tuple[Contender | None, str]](), {}
    for spec in runs:
        if spec.role == "work":
            seen[spec.contender, spec.task] += 1
            trials[spec.id] = Trial(spec.contender, spec.task, seen[spec.contender, spec.task])
    return trials


def purposes_of(runs: Sequence[RunSpec], tasks: Iterable[Task]) -> dict[str, Trial | Evidence]:
    """By run id. Two runs with the same purpose can stand in for each other."""
    trials, commands = trials_of(runs), {task.id: task.test for task in tasks}

    def evidence(spec: RunSpec) -> Evidence:
        about = tuple(trials[run] for run in spec.after if run in trials)
        return Evidence(spec.kind, spec.task, about, spec.model.label if spec.model else commands[spec.task])

    return {spec.id: trials.get(spec.id) or evidence(spec) for spec in runs}
