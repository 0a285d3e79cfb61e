"""Stop a replay as soon as it has its answer. The scheduler asks what is still worth running, and the rule says."""

from collections.abc import Iterable

from thread_replay.engine.scheduler import Selection
from thread_replay.replay.design import Options
from thread_replay.replay.experiment import experiment_of
from thread_replay.replay.rehearsal import passed_over
from thread_replay.scoring.outcomes import outcomes, task_tests
from thread_replay.scoring.outputs import KNOWN_ANSWER, subjects
from thread_replay.storage.batch import Batch
from thread_replay.verdict.experiment import Experiment
from thread_replay.verdict.rule import FIRST_PAIRS, Decision, decide


def select(batch: Batch) -> Selection:
    """Say which runs to start now or, once the batch has its answer, which it will never need.

    The reviewer's first known-answer pairs come first, then one contender at a time, and the control when a saving
    needs it.
    """
    if not Options.of(batch.plan).stops_early:
        return Selection(start=batch.runs)
    problems = passed_over(batch)
    if hopeless := [spec for spec, run in batch.each() if spec.task in problems and not run.ended]:
        return Selection(unneeded={spec.id: f"Passed over: {problems[spec.task]}" for spec in hopeless})
    experiment = experiment_of(batch, outcomes(batch), task_tests(batch))
    decision = decide(experiment.evidence)
    tasks = list(dict.fromkeys(each.task.id for each in experiment.outcomes))
    pairs = {spec.task: spec.id for spec, _ in batch.each() if spec.kind == KNOWN_ANSWER and not spec.after}
    first_pairs = [pairs[task] for task in tasks if task in pairs][:FIRST_PAIRS]
    work = {spec.id for spec, run in batch.each(role="work") if run.state != "pending" and not run.unneeded}

    start = []
    if not all(batch.runs[run].ended for run in first_pairs):
        start = first_pairs
    elif experiment.believes_reviewer or not first_pairs:
        work |= _next_work(experiment, decision)
    start += [*work, *_evidence_for(batch, work, experiment.control)]

    if any(not batch.runs[run].ended for run in start) or any(run.state == "running" for run in batch.runs.values()):
        return Selection(start=_rehearsed_first(batch, start))
    left = (spec for spec, run in batch.each(role="work") if not run.ended)
    reasons = {label: _why_not(label, experiment, decision) for label in experiment.by_label}
    return Selection(
        unneeded={spec.id: reasons[spec.contender.label] for spec in left if spec.contender} if reasons else {}
    )


def _next_work(experiment: Experiment, decision: Decision) -> set[str]:
    """The work runs that the rule asks for."""
    if (step := decision.step) is None:
        return set()
    candidate = next(each for each in experiment.evidence.candidates if each.label == step.label)
    tasks = list(dict.fromkeys(each.task.id for each in experiment.by_label[step.label]))
    if step.control_tasks:
        priced = zip(tasks[: step.control_tasks], candidate.results, strict=False)
        label, wanted = experiment.control or "", {task for task, result in priced if result.usd is not None}
    else:
        label, wanted = step.label, set(tasks[: len(candidate.results) + step.tasks])
    return {each.run.id for each in experiment.by_label[label] if each.task.id in wanted}


def _evidence_for(batch: Batch, work: set[str], control: str | None) -> Iterable[str]:
    """The tests and reviews of these work runs, and their tasks' known-answer pairs. The control needs no review."""
    judged = {
        spec.id for spec in batch.plan.work if spec.id in work and spec.contender and spec.contender.label != control
    }
    tasks = {batch.specs[run].task for run in judged}
    for spec, _ in batch.each():
        about, made = subjects(batch, spec), judged if spec.role == "review" else work
        if spec.role in ("tests", "review") and (made.issuperset(about) if about else spec.task in tasks):
            yield spec.id


def _rehearsed_first(batch: Batch, start: list[str]) -> set[str]:
    """The runs to start. Where a task has not been rehearsed yet, its rehearsal starts in their place."""
    rehearsals = {spec.task: spec.id for spec, run in batch.each(role="rehearsal") if not run.ended}
    return {rehearsals.get(batch.specs[run].task, run) for run in start if not batch.runs[run].ended}


def _why_not(label: str, experiment: Experiment, decision: Decision) -> str:
    """Why a contender's remaining runs are left out."""
    if experiment.audit and not experiment.believes_reviewer:
        return "Not made: the reviewer did not pass its audit."
    if label == experiment.control:
        return "Not needed: the control runs only to measure a saving."
    standing = decision.standings[label]
    if standing.is_ruled_out:
        return "Dropped: it is unlikely to qualify." if standing.quality == "dropped" else "Dropped: it saves nothing."
    if decision.chosen:
        return f"Not needed: {decision.chosen} is shown to be good enough, and to cost less."
    return "Not made: it could not have settled the question."
