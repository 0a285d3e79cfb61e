"""All that is known about each result of a replay batch, gathered from its run, its tests and its reviews."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from thread_replay.records.models import ModelChoice
from thread_replay.records.outcomes import Judged, Outcome, PatchRuling, Side, TaskTests, Tested
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.work import trials_of
from thread_replay.scoring.outputs import (
    BALLOTS_FILE,
    BLIND_REVIEW,
    REFERENCE,
    TESTS_FILE,
    VOTES_FILE,
    Reviewed,
    Suite,
    SuiteResults,
    Votes,
    subjects,
)
from thread_replay.scoring.tests.weakening import bears_on_tests, weakening
from thread_replay.scoring.versions import decided_by_patch
from thread_replay.storage.batch import Batch


def outcomes(batch: Batch, task: str | None = None) -> list[Outcome]:
    """Read each trial with its tests and reviews, in the plan's order. Keep it off the event loop."""
    test_runs = {subjects(batch, spec)[0]: run for spec, run in batch.each(role="tests", task=task)}
    reviews: defaultdict[str, list[Judged]] = defaultdict(list)
    for spec, run in batch.each(role="review", task=task):
        for subject, judged in _judgements(batch, spec, run) if spec.kind == BLIND_REVIEW else ():
            reviews[subject].append(judged)
    tested = {work: batch.output(run.id, TESTS_FILE, SuiteResults) for work, run in test_runs.items()}
    trials = trials_of(spec for spec, _ in batch.each(task=task))
    return [
        Outcome(
            task=batch.tasks[spec.task].up_to(run.ended_after),
            contender=contender,
            run=run,
            repeat=trials[spec.id].repeat,
            tests=_tested(batch, batch.tasks[spec.task], run, test_runs.get(run.id), tested.get(run.id)),
            reviews=reviews[run.id],
            control=bool(spec.details.get("control")),
            failed_before=spec.failed_before,
            own_reference=_own_reference(tested.get(run.id)) if run.ended_after else None,
            decided_by_patch=_patch_ruling(batch, spec, run, tested.get(run.id)),
        )
        for spec, run in batch.each(role="work", task=task)
        if (contender := trials[spec.id].contender)
    ]


def _own_reference(tested: SuiteResults | None) -> Tested:
    return Tested(tested.reference.result) if tested and tested.reference else Tested()


def task_tests(batch: Batch, task: str | None = None) -> dict[str, TaskTests]:
    """Read each task's tests on its baseline and reference. They are unknown until a result has been tested."""
    found: dict[str, TaskTests] = {}
    specs = (spec for spec, _ in batch.each(role="tests", task=task))
    for spec in sorted(specs, key=lambda spec: -len(batch.task_of(spec).prompts)):  # whole runs' references first
        if spec.task not in found and (tested := batch.output(spec.id, TESTS_FILE, SuiteResults)):
            baseline, reference = (
                Tested(suite.result, note=suite.note, output=suite.output)
                for suite in (tested.baseline, tested.reference or Suite())
            )
            found[spec.task] = TaskTests(baseline, reference, tested.reference_test_files)
    return {each: found.get(each, TaskTests()) for each in ([task] if task else batch.tasks)}


def reviewer(batch: Batch) -> ModelChoice | None:
    return next((spec.model for spec, _ in batch.each(role="review")), None)


def _patch_ruling(batch: Batch, spec: RunSpec, run: Run, tested: SuiteResults | None) -> PatchRuling:
    broke = bool(tested and tested.reference_broke_tests)
    return decided_by_patch(
        batch.tasks[spec.task].up_to(run.ended_after), run, batch.patch_path(run.id), reference_broke_tests=broke
    )


def _tested(batch: Batch, task: Task, run: Run, test_run: Run | None, tested: SuiteResults | None) -> Tested:
    weakened = _weakened(batch, task, run, read_by_name=bool(tested and tested.by_name))
    if tested is None:
        note = test_run.error if test_run else "No test command was run."
        return Tested(weakened=weakened, note=note, obstructed=bool(test_run and test_run.failure))
    own, theirs = tested.result, tested.reference_tests or Suite()
    weakened = [*tested.weakened, *weakened]
    found = Tested(own.result, theirs.result, weakened, own.note, own.output, theirs.output, own.obstructed)
    if named := tested.by_name:
        return replace(found, broken=named.broken, flaky=named.flaky, faults=frozenset(named.faults), lead=named.lead)
    return found


def _weakened(batch: Batch, task: Task, run: Run, *, read_by_name: bool) -> list[str]:
    """The signs in a result's patch that it weakens the tests."""
    patch = batch.patch_path(run.id)
    if not (patch and patch.exists() and any(map(bears_on_tests, run.files))):
        return []
    reference = task.reference.patch_path if task.reference else None
    precedent = reference.read_bytes() if reference and reference.exists() else b""
    return weakening(patch.read_bytes(), precedent, read_by_name=read_by_name)


def _judgements(batch: Batch, spec: RunSpec, run: Run) -> Iterator[tuple[str, Judged]]:
    """One review, from the side of each result that it is about."""
    pair = subjects(batch, spec)
    reviewed = batch.output(spec.id, BALLOTS_FILE, Reviewed) if run.state == "done" else None
    for subject in pair:
        against = next((other for other in pair if other != subject), None)
        if reviewed is None:
            yield subject, Judged(against, None, error=run.error, state=run.state, obstructed=not run.counts_as_lost)
            continue
        shown_as: list[Side] = ["A", "B"] if subject == pair[0] else ["B", "A"]
        first, second = (ballot.verdict_for(side) for ballot, side in zip(reviewed.ballots, shown_as, strict=True))
        reasons = [ballot.reasons for ballot in reviewed.ballots]
        vote = (batch.output(subject, VOTES_FILE, Votes) or Votes()).against.get(against or REFERENCE)
        verdict = first if first == second else "tie"
        maker = batch.specs[subject].model
        own = bool(spec.model and maker and spec.model.is_same_model(maker))
        yield subject, Judged(against, verdict, first != second, reasons, shown_as, id=run.id, vote=vote, own=own)
