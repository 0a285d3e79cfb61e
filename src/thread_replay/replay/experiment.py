"""Gather what a replay batch has shown so far, for the verdict to read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from thread_replay.engine.prices import PriceBook
from thread_replay.records.outcomes import Outcome, TaskTests
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.usage import Price
from thread_replay.replay.design import Options
from thread_replay.replay.rehearsal import passed_over
from thread_replay.scoring.judge.audit import audit_of, known_answers, known_score
from thread_replay.scoring.outcomes import reviewer
from thread_replay.scoring.outputs import BLIND_REVIEW, KNOWN_ANSWER, subjects
from thread_replay.storage.batch import Batch
from thread_replay.verdict.advice import Circumstances
from thread_replay.verdict.experiment import Experiment


def experiment_of(batch: Batch, found: Sequence[Outcome], tests: Mapping[str, TaskTests]) -> Experiment:
    """Gather a batch's results, its reviewer's audit, and which runs are waiting or were cut off. It reads files."""
    options, broken, known = Options.of(batch.plan), passed_over(batch), known_answers(batch)
    fair = [each for each in found if not each.task.is_kept_out and each.task.id not in broken]
    # A batch that stops early takes its tasks in a random order, so those that it never reached hide nothing.
    counts_unstarted = batch.record.state == "capped" and not options.stops_early
    open_pairs = {spec.task for spec, run in batch.each() if spec.kind == KNOWN_ANSWER and not run.ended}
    waiting, cut_off = set[str](), set[str]()
    for spec, run in batch.each():
        about = [spec.id] if spec.role == "work" else subjects(batch, spec)
        if spec.role == "work" and (run.unneeded or spec.task in open_pairs):
            waiting.add(spec.id)
        elif not run.ended:
            waiting.update(about)
        elif _was_cut_off(run) and spec.role == "work" and (run.started_at or counts_unstarted):
            cut_off.add(spec.id)
        elif _was_cut_off(run) and spec.role == "review" and all(batch.runs[each].state == "done" for each in about):
            cut_off.update(about)
    return Experiment(
        outcomes=fair,
        tests=tests,
        margin=options.margin,
        usual=_usual(fair, options),
        dearer=options.dearer,
        audit=audit_of(batch, found, known),
        known={task: known_score(winners) for task, winners in known.items()},
        waiting=waiting,
        cut_off=cut_off,
        historical_prices=_historical_prices(fair, options),
    )


def circumstances_of(batch: Batch, found: Sequence[Outcome]) -> Circumstances:
    """Gather what the advice needs beside the results, such as what a retry could mend."""
    options, judge = Options.of(batch.plan), reviewer(batch)
    labels = {each.run.id: each.contender.label for each in found}
    owners = [
        labels.get(next(iter([spec.id] if spec.role == "work" else subjects(batch, spec)), ""))
        for spec in mendable_runs(batch, found)
    ]
    reviews = [run.spend.known_usd for spec, run in batch.each(role="review") if spec.kind == BLIND_REVIEW]
    return Circumstances(
        batch=batch.id,
        ended=batch.ended,
        stops_early=options.stops_early,
        recent=batch.plan.recent_spend,
        subscribed=frozenset(account.agent for account in batch.plan.accounts if account.login == "subscription"),
        retryable=Counter(owners),
        review_usd=fmean([usd for usd in reviews if usd] or [0]),
        reviewer=judge.label if judge else None,
        other_reviewer=options.other_reviewer,
        broken_workspace=next(iter(passed_over(batch).values()), None),
    )


def mendable_runs(batch: Batch, found: Sequence[Outcome]) -> list[RunSpec]:
    """The runs whose evidence a retry could bring in. A model's own failure is its result, so it is not among them."""
    needless = {each.run.id for each in found if each.run.state != "done" or each.decided_by_patch}
    unfinished = [] if batch.record.state == "complete" else [s for s, run in batch.each() if run.is_worth_a_retry]
    return [s for s in unfinished if s.role != "rehearsal" and not s.is_imported and needless.isdisjoint(s.after)]


def _historical_prices(found: Sequence[Outcome], options: Options) -> dict[str, Price]:
    """The prices that the plan noted for the models that held its tasks, and the built-in ones where it has none."""
    held = {model for each in found if each.task.reference for model in each.task.reference.tokens}
    unnoted = held - options.historical_prices.keys()
    return {model: price for model in unnoted if (price := PriceBook({}).get(model))} | options.historical_prices


def _was_cut_off(run: Run) -> bool:
    """Whether a run lacked money, or was stopped from outside. A fault of ours is a failure, and is only left out."""
    return run.is_worth_a_retry and run.failure is None and run.state != "unknown"


def _usual(found: Sequence[Outcome], options: Options) -> str | None:
    """The label of what the person uses. Among picked threads, its model must have done most of them."""
    if options.sampling:
        return options.control
    held = Counter(each.contender.label for each in found if each.control)
    runs = Counter(each.contender.label for each in found)
    return next((label for label in options.usual if 2 * held[label] > runs[label]), None)
