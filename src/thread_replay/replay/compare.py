"""Set replays beside what happened historically, and beside each other."""

from anyio import to_thread

from thread_replay.api.comparisons import CompareRequest, ReplayComparison, TaskSummary
from thread_replay.records.outcomes import Outcome, TaskTests, known_reference
from thread_replay.records.tasks import Task
from thread_replay.records.usage import Spend
from thread_replay.replay.breakdown import breakdown
from thread_replay.replay.caveats import caveats
from thread_replay.replay.experiment import circumstances_of, experiment_of
from thread_replay.replay.results import as_far_as_run, review_reasons, run_results
from thread_replay.scoring.outcomes import outcomes, reviewer, task_tests
from thread_replay.storage.batch import Batch
from thread_replay.verdict.advice import Adviser
from thread_replay.verdict.rule import decide
from thread_replay.verdict.totals import tables


async def compare(batch: Batch, request: CompareRequest) -> ReplayComparison:
    """The comparison of one run, of one task, or of the whole batch."""

    def read() -> ReplayComparison:
        if request.run:
            return _of_run(batch, batch.find_run(request.run))
        if request.task:
            return _of_task(batch, batch.tasks[batch.find_task(request.task)])
        return of_batch(batch, outcomes(batch), task_tests(batch))

    return await to_thread.run_sync(read)


def of_batch(batch: Batch, found: list[Outcome], tests: dict[str, TaskTests]) -> ReplayComparison:
    """Apply the rule to all of a batch's results, and give its recommendation with the tables under it."""
    experiment = experiment_of(batch, found, tests)
    decision = decide(experiment.evidence)
    comparison = _common_fields(batch, batch.plan.tasks)
    comparison.models, comparison.head_to_head = tables(experiment, decision)
    notices = caveats(batch, found, comparison.models, experiment.audit)
    adviser = Adviser(experiment, decision, comparison.models, circumstances_of(batch, found))
    comparison.recommendation = adviser.recommendation(notices)
    comparison.review_audit, comparison.breakdown = experiment.audit, breakdown(experiment.outcomes, tests)
    comparison.against = "reference" if experiment.with_reference else "other_models"
    comparison.skipped = [TaskSummary.of(task) for task in batch.plan.skipped_tasks]
    if len(batch.tasks) == 1 and not experiment.with_reference:  # a new prompt: the ranking is the answer
        comparison.runs = run_results(batch, found, tests)
    comparison.next_step = (
        "Give the recommendation as worded, with its saving, scope, caveats and report_path. "
        "Quality is the share of tasks won minus the share lost. Give `task` to see one task's runs."
    )
    return comparison


def _of_task(batch: Batch, task: Task) -> ReplayComparison:
    comparison = _common_fields(batch, [task])
    comparison.against = "reference" if known_reference(task) else "other_models"
    found = outcomes(batch, task.id)
    comparison.reference = as_far_as_run(task, found).reference
    comparison.runs = run_results(batch, found, task_tests(batch, task.id))
    comparison.next_step = "Read a patch_path to see a result. Give `run` for its steps and the reviewer's reasons."
    return comparison


def _of_run(batch: Batch, run: str) -> ReplayComparison:
    task = batch.specs[run].task
    comparison = _of_task(batch, batch.tasks[task])
    comparison.runs = [each for each in comparison.runs if each.id == run]
    comparison.reviews = [r for each in outcomes(batch, task) if each.run.id == run for r in review_reasons(each)]
    return comparison


def _common_fields(batch: Batch, tasks: list[Task]) -> ReplayComparison:
    """A comparison with only the fields that every view of a batch has."""
    judge = reviewer(batch)
    has_simulator = any(spec.simulator for spec in batch.plan.runs)
    simulated = [run.simulator.spend for run in batch.runs.values() if run.simulator]
    return ReplayComparison(
        batch=batch.id,
        state=batch.record.state,
        tasks=[TaskSummary.of(task) for task in tasks],
        simulator_usd=_reported_usd(simulated) if has_simulator else None,
        reviewer=judge.label if judge else None,
        review_usd=_reported_usd([run.spend for _, run in batch.each(role="review")]),
    )


def _reported_usd(spends: list[Spend]) -> float | None:
    """The sum of what was reported. None where something was spent and none of it was reported."""
    reported = sum(spend.reported_usd for spend in spends)
    return None if not reported and any(spend.assumed_usd for spend in spends) else reported
