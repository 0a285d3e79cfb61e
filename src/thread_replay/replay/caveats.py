"""What a reader must know before trusting a replay's totals. A long list of tasks may be cut, so these count them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from thread_replay.api.verdicts import ModelTotals, ReviewAudit
from thread_replay.planning.missing import price_caveats
from thread_replay.records.notices import Action, Notice
from thread_replay.records.outcomes import Outcome
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.replay.design import Options
from thread_replay.replay.experiment import mendable_runs
from thread_replay.replay.rehearsal import passed_over
from thread_replay.scoring.judge.audit import FEWEST_VOTES
from thread_replay.storage.batch import Batch


def caveats(
    batch: Batch, found: Sequence[Outcome], models: Sequence[ModelTotals], audit: ReviewAudit | None
) -> list[Notice]:
    """The notices that go with a batch's recommendation."""
    return [
        *_of_reviewer(batch, found, audit),
        *_of_runs(batch, found),
        *_of_tasks(batch),
        *_of_mixtures(batch, found),
        *_of_variants(models),
        *_of_follow_ups(batch, found),
    ]


def _of_reviewer(batch: Batch, found: Sequence[Outcome], audit: ReviewAudit | None) -> Iterator[Notice]:
    if audit is None:
        yield Notice(code="no_review", text="There was no blind review, so quality rests on tests alone.")
        return
    if batch.ended and not audit.is_believed and audit.order_agreement is not None:
        text = f"{audit.summary} Wins, ties and losses show its ballots, but no claim rests on them."
        yield Notice(code="reviewer_not_believed", text=text, action=Action(argument="reviewer"))
    if any(review.own for each in found for review in each.reviews):
        text = "The reviewer is also a contender. Its ballots on its own work are shown, but support nothing."
        yield Notice(code="own_reviewer", text=text, action=Action(argument="reviewer"))
    if audit.votes >= FEWEST_VOTES and 2 * audit.votes_agreed < audit.votes:
        text = f"The reviewer agreed with only {audit.votes_agreed} of your {audit.votes} blind votes. Try another."
        yield Notice(code="votes_disagree", text=text, action=Action(argument="reviewer"))


def _of_runs(batch: Batch, found: Sequence[Outcome]) -> Iterator[Notice]:
    mendable = Counter(spec.role for spec in mendable_runs(batch, found))
    retry = Action(argument="retry", value=batch.id)
    if left_out := Counter(each.run.state for each in found if each.run.is_worth_a_retry):
        states = ", ".join(f"{count} {state}" for state, count in left_out.items())
        text = f"Left out, as no model is at fault: {counted(left_out.total(), 'run')} that did not finish ({states})."
        remedy = " A retry makes only those." if mendable["work"] else ""
        yield Notice(code="runs_unfinished", text=text + remedy, action=retry if remedy else None)
    if mendable["review"] and any(each.run.state == "done" for each in found):
        text = f"{counted(mendable['review'], 'review')} did not finish. A missing verdict is not counted as a tie."
        yield Notice(code="reviews_unfinished", text=text, action=retry)
    if unpriced := sum(run.spend.assumed_usd > 0 for _, run in batch.each(role="review")):
        text = f"The cost of {counted(unpriced, 'review')} is not fully known, so reviews cost more than is shown."
        yield Notice(code="review_cost_unknown", text=text, rank="minor")
    if weakened := sum(bool(each.tests.weakened) for each in found):
        yield Notice(code="weakened_tests", text=f"{counted(weakened, 'result')} deleted or weakened tests.")


def _of_tasks(batch: Batch) -> Iterator[Notice]:
    used = [batch.tasks[task] for task in {spec.task for spec, run in batch.each(role="work") if not run.unneeded}]
    if doubtful := sum(any(check.rank == "verdict" for check in task.checks) for task in used):
        yield Notice(code="task_caveats", text=f"There are caveats on {doubtful} of {counted(len(used), 'task')}.")
    if broken := list(passed_over(batch).values()):
        text = f"Passed over at no cost: {counted(len(broken), 'task')} whose workspace did not work. {broken[0]}"
        yield Notice(code="passed_over", text=text)
    if (skipped := len(batch.plan.skipped_tasks)) and not Options.of(batch.plan).sampling:  # a scope tells of those
        yield Notice(code="tasks_skipped", text=f"{counted(skipped, 'blocked or unfit task')} could not be replayed.")


def _of_mixtures(batch: Batch, found: Sequence[Outcome]) -> Iterator[Notice]:
    """Notices of what differs between trials, apart from their contenders."""
    versions: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in found:
        if each.run.state == "done":
            model = each.contender.model
            agent = f"{model.harbor_agent} on Harbor" if model.harbor_agent else model.agent
            versions[agent][each.run.agent_version or "a version that was not recorded"] += 1
    for agent, counts in versions.items():
        if len(counts) > 1:
            used = ", ".join(f"{counted(count, 'run')} on {version}" for version, count in counts.items())
            text = f"This comparison mixes versions of {agent} ({used}), which may explain part of a difference."
            yield Notice(code="mixed_versions", text=text)
    yield from price_caveats(batch.plan)
    if imported := [each.run for each in found if each.contender.model.harbor_agent and each.run.started_at]:
        usd = dollars(sum(run.spend.reported_usd for run in imported) or None)
        yield Notice(
            code="made_by_harbor",
            text=f"Harbor made {counted(len(imported), 'run')}, with other tools and machines than yours. They "
            f"reported {usd}, which no cap was charged with.",
        )


def _of_variants(models: Sequence[ModelTotals]) -> Iterator[Notice]:
    for totals in models:
        for use in totals.uses:
            if totals.done and not use.runs:
                text = f"{totals.label} never used its {use.name}, so no difference comes from using it."
                yield Notice(code="variant_unused", text=text)


def _of_follow_ups(batch: Batch, found: Sequence[Outcome]) -> Iterator[Notice]:
    if kept_out := sum(task.is_kept_out for task in batch.plan.tasks):
        text = f"Kept out of the verdict and its figures, as no replay could be fair: {counted(kept_out, 'task')}."
        yield Notice(code="kept_out", text=text)
    if early := sum(each.run.ended_after is not None for each in found):
        yield Notice(
            code="ended_early",
            text=f"{counted(early, 'run')} ended before a follow-up whose intent could not be carried over. Each is "
            "set against the reference and cost up to there, so it may have had less to do than another model's run.",
        )
    if unpriced := sum(bool(each.run.simulator and each.run.simulator.spend.assumed_usd) for each in found):
        text = f"The simulated user's cost is not fully known for {counted(unpriced, 'run')}."
        yield Notice(code="simulator_cost_unknown", text=text, rank="minor")
