"""Each run's own verdict, and the ranking of a task that has no reference."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf
from textwrap import shorten

from thread_replay.api.comparisons import ReviewReasons, RunResult
from thread_replay.api.verdicts import named
from thread_replay.records.outcomes import Outcome, TaskTests, Verdict, known_reference
from thread_replay.records.runs import SentPrompt
from thread_replay.records.tasks import Task
from thread_replay.scoring.outputs import REFERENCE
from thread_replay.storage.batch import Batch
from thread_replay.verdict.duels import against_reference, average, between, sign

_VERDICTS: dict[int, Verdict] = {1: "win", 0: "tie", -1: "loss"}


def run_results(batch: Batch, outcomes: list[Outcome], tests: dict[str, TaskTests]) -> list[RunResult]:
    """A row for each trial. A task's rows are in the plan's order if it has a reference, and otherwise best first."""
    by_task = defaultdict(list)
    for each in outcomes:
        by_task[each.task.id].append(each)
    return [result for task, runs in by_task.items() for result in _of_task(batch, runs, tests[task])]


def _of_task(batch: Batch, outcomes: list[Outcome], known: TaskTests) -> list[RunResult]:
    if any(known_reference(each.task) for each in outcomes):
        duels = [(each, *against_reference(each, known)) for each in outcomes]
        return [_result(batch, each, duel.score, basis, None) for each, duel, basis in duels]
    scores = {
        each.run.id: average([between(each, o, known) for o in outcomes if o.repeat == each.repeat and o is not each])
        for each in outcomes
    }
    ranked = sorted(outcomes, key=lambda each: _merit(each, scores[each.run.id]))
    none_works = ranked[0].tests.suite == "failed"
    return [
        _result(batch, each, scores[each.run.id], _basis(each, scores[each.run.id]), None if none_works else rank)
        for rank, each in enumerate(ranked, 1)
    ]


def _merit(outcome: Outcome, score: float | None) -> tuple[float, ...]:
    """The key that ranks results: tests, then reviews, then cost and time. Failing tests rank below unknown ones."""
    run, fails = outcome.run, outcome.tests.suite == "failed"
    return run.state != "done", fails, -(score or 0), run.spend.known_usd or inf, run.agent_seconds or inf


def _basis(outcome: Outcome, score: float | None) -> str:
    """What a result's score rests on, or why it has none."""
    if outcome.run.state != "done":
        return f"run {outcome.run.state}"
    states = Counter(review.state for review in outcome.reviews)
    if score is not None:
        return "tests" if not states["done"] else "tests, then reviews" if outcome.tests.suite else "reviews"
    return f"review {next(iter(states))}" if states else "no review"


def review_reasons(outcome: Outcome) -> list[ReviewReasons]:
    return [
        ReviewReasons(against=review.against or REFERENCE, shown_as=side, reasons=reasons)
        for review in outcome.reviews
        for side, reasons in zip(review.shown_as, review.reasons, strict=True)
    ]


def _prompts_sent(outcome: Outcome) -> list[SentPrompt]:
    """What a run was sent for each prompt. Empty if it got just what was typed, with no simulated user."""
    prompts = outcome.task.prompts
    if outcome.run.prompts or outcome.run.state != "done" or not any(prompt.typed for prompt in prompts):
        return outcome.run.prompts
    return [SentPrompt(original=prompt.original, sent=prompt.text) for prompt in prompts]


def as_far_as_run(task: Task, found: Sequence[Outcome]) -> Task:
    """The task, cut at the turn where all of its runs ended early. If they did not, it is whole."""
    ends = {each.run.ended_after for each in found}
    return task.up_to(ends.pop() if len(ends) == 1 else None)


def _first_reason(outcome: Outcome) -> str | None:
    for ballot in review_reasons(outcome):
        return f"As {ballot.shown_as}: {shorten(' '.join(ballot.reasons.values()), 300, placeholder='…')}"
    return None


def _result(batch: Batch, outcome: Outcome, score: float | None, basis: str, rank: int | None) -> RunResult:
    run = outcome.run
    return RunResult(
        id=run.id,
        task=outcome.task.id,
        **named(outcome.contender),
        agent_version=run.agent_version,
        repeat=outcome.repeat,
        control=outcome.control,
        state=run.state,
        error=run.error,
        cost_usd=run.spend.known_usd,
        seconds=run.agent_seconds,
        files=run.files,
        patch_path=batch.patch_path(run.id),
        notes=run.notes,
        tests=outcome.tests.suite,
        tests_note=outcome.tests.note,
        reference_tests=outcome.tests.reference_tests,
        broken_tests=outcome.tests.broken,
        flaky_tests=outcome.tests.flaky,
        weakened_tests=outcome.tests.weakened,
        verdict=None if score is None else _VERDICTS[sign(score)],
        verdict_basis=basis,
        rank=rank if run.state == "done" else None,
        uses=run.uses,
        reason=_first_reason(outcome),
        reply=run.reply,
        corrections=run.corrections,
        prompts=_prompts_sent(outcome),
        historical_usd=outcome.task.reference and outcome.task.reference.cost_usd,
    )
