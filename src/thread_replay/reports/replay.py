"""The report of a replay batch."""

from collections import defaultdict
from dataclasses import asdict
from math import inf

from markupsafe import Markup

from thread_replay.api.comparisons import ReplayComparison, RunResult
from thread_replay.api.verdicts import Slice
from thread_replay.records.outcomes import Outcome, known_reference
from thread_replay.records.tasks import Task
from thread_replay.replay.compare import of_batch
from thread_replay.replay.design import Options
from thread_replay.replay.rehearsal import passed_over
from thread_replay.replay.results import as_far_as_run, run_results
from thread_replay.reports.answer import judge, remedy_label, tiles
from thread_replay.reports.chart import chart
from thread_replay.reports.diffs import render_patch
from thread_replay.reports.race import race
from thread_replay.reports.rendering import render
from thread_replay.reports.spending import cost_shares
from thread_replay.scoring.outcomes import outcomes, task_tests
from thread_replay.storage.batch import Batch


def overview(batch: Batch) -> Markup:
    found, tests = outcomes(batch), task_tests(batch)
    comparison = of_batch(batch, found, tests)
    assert comparison.recommendation
    cells: defaultdict[tuple[str, str], list[RunResult]] = defaultdict(list)
    for result in run_results(batch, found, tests):
        cells[result.task, result.label].append(result)
    breakdown: dict[str, dict[str, dict[str, Slice]]] = {}
    for part in comparison.breakdown:
        breakdown.setdefault(part.by, {}).setdefault(part.group, {})[part.model] = part
    return render(
        "reports/replay.html",
        **_answer(batch, comparison),
        breakdown=breakdown,
        chart=chart(comparison.models, comparison.recommendation.margin),
        plan=batch.plan,
        cells=cells,
        passed_over=passed_over(batch),
        tasks=batch.plan.tasks if not Options.of(batch.plan).stops_early else tasks_begun(batch),
        tested={task.id for task in batch.plan.tasks if task.test},
    )


def standing(batch: Batch) -> Markup:
    """Where a batch that stops early stands: each model's evidence and, once it has ended, the answer."""
    comparison = of_batch(batch, outcomes(batch), task_tests(batch))
    return render("reports/replay_standing.html", **_answer(batch, comparison))


def tasks_begun(batch: Batch) -> list[Task]:
    """The tasks that a model has worked on, or that were passed over. A batch that stops early plans many more."""
    begun = {spec.task for spec, run in batch.each(role="work") if run.started_at} | passed_over(batch).keys()
    return [task for task in batch.plan.tasks if task.id in begun]


def _answer(batch: Batch, comparison: ReplayComparison) -> dict[str, object]:
    assert comparison.recommendation
    return {
        "comparison": comparison,
        "recommendation": comparison.recommendation,
        "tiles": tiles(comparison, batch.plan.recent_spend),
        "judge": comparison.review_audit and judge(comparison.review_audit),
        "remedy": remedy_label(comparison.recommendation),
        "race": race(batch, comparison.models),
        "is_drawn": bool(Options.of(batch.plan).sampling),
    }


def detail(batch: Batch, task_id: str) -> Markup:
    task, found, tests = batch.tasks[task_id], outcomes(batch, task_id), task_tests(batch, task_id)
    return render(
        "reports/replay_task.html",
        task=as_far_as_run(task, found),
        has_reference=known_reference(task) is not None,
        tests=tests[task_id],
        results=run_results(batch, found, tests),
        outcomes={each.run.id: each for each in found},
        render_patch=render_patch,
    )


def worth_keeping(batch: Batch, task_id: str) -> list[RunResult]:
    """The results that changed files, best first."""
    results = run_results(batch, outcomes(batch, task_id), task_tests(batch, task_id))

    def merit(result: RunResult) -> tuple[float, ...]:
        verdict = ("win", "tie", None, "loss").index(result.verdict)
        return result.state != "done", result.rank or 0, result.tests == "failed", verdict, result.cost_usd or inf

    return sorted((each for each in results if each.files and batch.runs[each.id].ended), key=merit)


def rows(batch: Batch) -> list[dict[str, object]]:
    """A row for each run, and one for each thread that was skipped."""
    found = {each.run.id: each for each in outcomes(batch)}
    results = run_results(batch, list(found.values()), task_tests(batch))
    shares = cost_shares(batch)
    table = [_row(result, found[result.id]) | asdict(shares[result.id]) for result in results]
    for task in batch.plan.skipped_tasks:
        table.append({"task": task.id, "title": task.title, "state": task.fitness, "caveats": task.caveats})
    return table


def _row(result: RunResult, outcome: Outcome) -> dict[str, object]:
    task, spend = outcome.task, outcome.run.spend
    return {
        "task": task.id,
        "thread": task.thread,
        "turn": task.turn,
        "title": task.title,
        "run": result.id,
        **result.model_dump(exclude={"id", "task", "uses", "prompts", "historical_usd"}),
        "uses": [f"{name}: {count}" for name, count in result.uses.items()],
        "assumed_usd": spend.assumed_usd,
        "simulator_usd": outcome.run.simulator and outcome.run.simulator.spend.known_usd,
        "input_tokens": spend.tokens.all_input if spend.requests else None,
        "output_tokens": spend.tokens.output if spend.requests else None,
        "historical_usd": task.reference and task.reference.cost_usd,
        "historical_basis": task.reference and task.reference.cost_basis,
        "historical_seconds": task.reference and task.reference.seconds,
        "reasons": [
            f"As {side} against {review.against or 'the reference'}, {criterion}: {reason}"
            for review in outcome.reviews
            for side, reasons in zip(review.shown_as, review.reasons, strict=True)
            for criterion, reason in reasons.items()
        ],
        "caveats": task.caveats,
    }
