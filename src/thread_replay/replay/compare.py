"""Set replays beside what happened historically, and beside each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from anyio import to_thread

from thread_replay.api.comparisons import CompareRequest, Comparison, TaskSummary
from thread_replay.api.verdicts import ReviewAudit
from thread_replay.planning.missing import price_caveats
from thread_replay.planning.planner import counted
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Task
from thread_replay.records.usage import dollars
from thread_replay.replay.design import Options
from thread_replay.replay.follow_ups.reporting import as_far_as_run, follow_up_caveats, simulator_usd
from thread_replay.replay.results import review_reasons, run_results
from thread_replay.scoring.judge.audit import FEWEST_VOTES, audit_of, is_believed
from thread_replay.scoring.outcomes import Outcome, TaskTests, outcomes, reviewer, task_tests
from thread_replay.scoring.versions import known_reference
from thread_replay.storage.batch import Batch
from thread_replay.verdict.advice import advise
from thread_replay.verdict.breakdown import breakdown
from thread_replay.verdict.standings import Standings
from thread_replay.verdict.variants import unused_caveats


async def compare(batch: Batch, request: CompareRequest) -> Comparison:
    def read() -> Comparison:
        if request.run:
            return _of_run(batch, batch.find_run(request.run))
        if request.task:
            return _of_task(batch, batch.tasks[batch.find_task(request.task)])
        return of_batch(batch, outcomes(batch), task_tests(batch))

    return await to_thread.run_sync(read)


def of_batch(batch: Batch, found: list[Outcome], tests: dict[str, TaskTests]) -> Comparison:
    audit = audit_of(batch, found)
    believed, fair = is_believed(audit, found), [each for each in found if not each.task.is_kept_out]
    standings = Standings(fair, tests, final=batch.ended, reviews_believed=believed)
    comparison, options = _begun(batch, batch.plan.tasks), Options.of(batch.plan)
    comparison.recommendation = advise(batch, fair, standings, audit)
    if not standings.models:
        comparison.recommendation.reason = "No recommendation: every task is kept out of the verdict."
    comparison.review_audit, comparison.breakdown = audit, breakdown(fair, tests)
    comparison.against = "reference" if standings.with_reference else "other_models"
    comparison.models = list(standings.models.values())
    comparison.head_to_head = standings.head_to_head
    comparison.recommendation.caveats = [*options.caveats, *_caveats(batch, found), *_mixtures(batch, found)]
    comparison.recommendation.caveats += unused_caveats(comparison.models)
    comparison.recommendation.caveats += follow_up_caveats(batch, found)
    if audit and batch.ended:
        comparison.recommendation.caveats[:0] = _audit_caveats(audit, believed)
    comparison.skipped = [_summary(task) for task in batch.plan.skipped_tasks]
    if len(batch.tasks) == 1 and not standings.with_reference:  # a new prompt: the ranking is the answer
        comparison.runs = run_results(batch, found, tests)
    comparison.next_step = (
        "Give the recommendation as worded, with its saving, coverage, failures, caveats and report_path. "
        "Quality is the share of threads won minus the share lost. Give `task` to see one task's runs."
    )
    return comparison


def _of_task(batch: Batch, task: Task) -> Comparison:
    comparison = _begun(batch, [task])
    comparison.against = "reference" if known_reference(task) else "other_models"
    found = outcomes(batch, task.id)
    comparison.reference = as_far_as_run(task, found).reference
    comparison.runs = run_results(batch, found, task_tests(batch, task.id))
    comparison.next_step = "Read a patch_path to see a result. Give `run` for its steps and the reviewer's reasons."
    return comparison


def _of_run(batch: Batch, run: str) -> Comparison:
    task = batch.specs[run].task
    comparison = _of_task(batch, batch.tasks[task])
    comparison.runs = [each for each in comparison.runs if each.id == run]
    comparison.reviews = [r for each in outcomes(batch, task) if each.run.id == run for r in review_reasons(each)]
    return comparison


def _begun(batch: Batch, tasks: list[Task]) -> Comparison:
    judge = reviewer(batch)
    spends = [run.spend for _, run in batch.each(role="review")]
    all_unknown = any(spend.assumed_usd for spend in spends) and not any(spend.reported_usd for spend in spends)
    return Comparison(
        batch=batch.id,
        state=batch.record.state,
        tasks=[_summary(task) for task in tasks],
        simulator_usd=simulator_usd(batch),
        reviewer=judge.label if judge else None,
        review_usd=None if all_unknown else sum(spend.reported_usd for spend in spends),
    )


def _summary(task: Task) -> TaskSummary:
    return TaskSummary(
        id=task.id,
        title=task.title,
        thread=task.thread,
        turn=task.turn,
        caveats=task.caveats,
        fit_for_verdict=task.fit_for_verdict,
    )


def _was_cut_off(run: Run) -> bool:
    return run.ended and run.state != "done" and not run.unneeded


def _mixtures(batch: Batch, found: list[Outcome]) -> Iterator[str]:
    """What differs between trials, apart from their contenders."""
    versions: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in found:
        if each.run.state == "done":
            model = each.contender.model
            agent = f"{model.harbor_agent} on Harbor" if model.harbor_agent else model.agent
            versions[agent][each.run.agent_version or "a version that was not recorded"] += 1
    for agent, counts in versions.items():
        if len(counts) > 1:
            used = ", ".join(f"{counted(count, 'run')} on {version}" for version, count in counts.items())
            yield f"This comparison mixes versions of {agent} ({used}), which may explain part of a difference."
    yield from (notice.text for notice in price_caveats(batch.plan))
    if imported := [each.run for each in found if each.contender.model.harbor_agent and each.run.started_at]:
        yield (
            f"Harbor made {counted(len(imported), 'run')}, with other tools and machines than yours. They reported "
            f"{dollars(sum(run.spend.reported_usd for run in imported) or None)}, which no cap was charged with."
        )


def _audit_caveats(audit: ReviewAudit, believed: bool) -> Iterator[str]:
    if not believed:
        yield f"{audit.summary} Wins, ties and losses show its ballots, but no claim rests on them."
    elif not audit.planned and audit.order_agreement is not None:
        yield "The reviewer was never audited. To check it, extend the batch with the same `reviewer`."
    if audit.votes >= FEWEST_VOTES and 2 * audit.votes_agreed < audit.votes:
        yield f"The reviewer agreed with only {audit.votes_agreed} of your {audit.votes} blind votes. Try another."


def _caveats(batch: Batch, found: list[Outcome]) -> Iterator[str]:
    """What a reader must know before trusting the totals. A long list of tasks may be cut, so these count them."""
    judge, reviews = reviewer(batch), [run for _, run in batch.each(role="review")]
    runs = Counter(each.run.state for each in found if _was_cut_off(each.run))
    if runs:
        states = ", ".join(f"{count} {state}" for state, count in runs.items())
        remedy = "" if any(spec.is_imported for spec in batch.plan.runs) else " A retry makes only those."
        yield f"{runs.total()} of {counted(len(found), 'run')} did not finish ({states}).{remedy}"
    for label in dict.fromkeys(each.contender.label for each in found if each.failed_before):
        tries = [usd for each in found if each.contender.label == label for usd in each.failed_before]
        yield (
            f"{label} failed {counted(len(tries), 'run')} that a retry made again. Its failure rate counts that; "
            f"its quality and costs, which leave out {dollars(sum(tries))}, do not."
        )
    if judge is None:
        yield "There was no blind review, so quality rests on tests alone."
    elif any(each.contender.model.name == judge.name for each in found):
        yield f"The reviewer, {judge.model}, is also a contender, and may favour its own style."
    needless = {each.run.id for each in found if each.run.state != "done" or each.settled}
    lost = [run for run in reviews if _was_cut_off(run) and not needless & set(batch.specs[run.id].after)]
    if lost:
        yield f"{counted(len(lost), 'review')} did not finish. A missing verdict is not counted as a tie."
    if unpriced := sum(run.spend.assumed_usd > 0 for run in reviews):
        yield f"The cost of {counted(unpriced, 'review')} is not fully known, so reviews cost more than is shown."
    if weakened := sum(bool(each.tests.weakened) for each in found):
        yield f"{counted(weakened, 'result')} deleted or weakened tests."
    for label, why in {each.contender.label: each.run.error for each in found if each.run.unneeded}.items():
        yield f"{label} was not measured in full, so its intervals do not hold. {why}"
    if doubtful := sum(any(check.rank == "verdict" for check in task.checks) for task in batch.plan.tasks):
        yield f"There are caveats on {doubtful} of {counted(len(batch.tasks), 'task')}."
    if skipped := len(batch.plan.skipped_tasks):
        yield f"{counted(skipped, 'blocked or unfit task')} could not be replayed."
