"""The tables under a decision: each model against the reference, and each against each other."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from math import exp

from thread_replay.api.verdicts import (
    Contest,
    Figure,
    Finding,
    HeadToHead,
    ModelTotals,
    PairedCosts,
    Progress,
    Use,
    named,
)
from thread_replay.records.outcomes import Outcome
from thread_replay.verdict.betting import RISK, log_wealth
from thread_replay.verdict.duels import Duel, against_reference, between, key_of, matched, sign
from thread_replay.verdict.evidence import Observation
from thread_replay.verdict.experiment import Experiment
from thread_replay.verdict.figures import TaskKey, by_task, by_thread, mean_score, mean_share, typical, typical_ratio
from thread_replay.verdict.rule import FEWEST_TO_RULE_OUT, Decision, least_scores, loss_bound, most_scores

Measure = Callable[[Outcome], float | None]


def tables(experiment: Experiment, decision: Decision) -> tuple[list[ModelTotals], list[HeadToHead]]:
    """Each model's totals, and each pair's, with the differences that are beyond chance marked."""
    models = {label: _totals(experiment, decision, label) for label in experiment.by_label}
    pairs = [_head_to_head(experiment, models[ours], models[theirs]) for ours, theirs in combinations(models, 2)]
    contests: list[tuple[Contest, list[Observation]]] = [
        (pair, experiment.observations(pair.model, pair.against)) for pair in pairs
    ]
    if experiment.with_reference:
        contests += [(totals, experiment.observations(label, None)) for label, totals in models.items()]
    # All comparisons are one family, so that adding models adds no false winners.
    tested = [(contest, test) for contest, results in contests if (test := _difference(results, experiment))]
    for (contest, (_, finding)), p in zip(tested, holm([p for _, (p, _) in tested]), strict=True):
        contest.p_value, contest.finding = float(f"{p:.3g}"), finding if p <= RISK else None
    return list(models.values()), pairs


def tally(duels: Sequence[Duel]) -> Contest:
    """Count the wins, ties and losses, and give the mean score."""
    scores = [(duel.key, duel.score) for duel in duels]
    signs = [sign(score) for score in by_task(scores).values()]
    quality = mean_score(by_thread(scores))
    return Contest(wins=signs.count(1), ties=signs.count(0), losses=signs.count(-1), quality=quality)


def duels_of(experiment: Experiment, label: str, opponent: str | None = None) -> list[Duel]:
    """A contender's duels with `opponent`, or with the reference or, in a batch that has none, all the others."""
    ours, tests = experiment.by_label[label], experiment.tests
    if experiment.with_reference and not opponent:
        return [against_reference(each, tests[each.task.id])[0] for each in ours]
    others = [opponent] if opponent else [other for other in experiment.by_label if other != label]
    pairs = (pair for other in others for pair in matched(ours, experiment.by_label[other]))
    return [between(one, other, tests[one.task.id]) for one, other in pairs]


def time_ratio(ours: Sequence[Outcome], theirs: Sequence[Outcome] | None = None) -> Figure | None:
    """The typical time of a run, as a multiple of another contender's or of the historical one."""
    before = _per_task(theirs, _seconds) if theirs else _per_task(ours, _historical_seconds)
    return typical_ratio(_per_task(ours, _seconds), before)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for multiple comparisons, by Holm's step-down method.

    S. Holm (1979), "A simple sequentially rejective multiple test procedure", Scandinavian Journal of Statistics 6(2).
    """
    corrected, highest = [1.0] * len(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - step))
        corrected[index] = min(highest, 1)
    return corrected


def cost_sums(results: Sequence[Outcome], *reasons: str | None) -> PairedCosts | None:
    """What the same tasks cost then and now, over the runs whose `_exclusion` is one of `reasons`."""
    pairs = [each for each in results if _exclusion(each) in reasons]
    old, new = _per_task(pairs, _historical_cost), _per_task(pairs, _cost)
    before, after = (round(sum(costs.values()), 10) for costs in (old, new))
    return PairedCosts(paired=len(old), historical_usd=before, replay_usd=after) if pairs else None


def _totals(experiment: Experiment, decision: Decision, label: str) -> ModelTotals:
    results, contest = experiment.by_label[label], tally(duels_of(experiment, label))
    exact, bounded = (cost_sums(results, reason) for reason in (None, "historical_lower_bound"))
    attributable = [each for each in results if not _exclusion(each)]
    counts = [each.run.corrections for each in results if each.run.state == "done"]
    corrections = [count for count in counts if count is not None]
    observed = experiment.observations(label, None if label == experiment.opponent else experiment.opponent)
    needed = [each for each in results if not each.run.unneeded]
    return ModelTotals(
        **dict(contest),
        **named(results[0].contender),
        control=any(each.control for each in results),
        planned=len(needed),
        done=sum(each.run.state == "done" for each in results),
        failed=sum(each.run.counts_as_lost for each in results),
        unknown=sum(bool(each.run.failure) and not each.run.counts_as_lost for each in results),
        failed_before=sum(len(each.failed_before) for each in results),
        cut_short=next((each.run.error for each in results if each.run.unneeded), None),
        progress=_progress(decision, label),
        paired=exact.paired if exact else 0,
        historical_usd=exact.historical_usd if exact else None,
        replay_usd=exact.replay_usd if exact else None,
        at_least=bounded,
        excluded=dict(Counter(filter(None, map(_exclusion, needed)))),
        loss_bound=loss_bound(observed, experiment.evidence) if contest.quality else None,
        pass_rate=mean_share(by_thread(_per_task(results, _passed).items())),
        cost_ratio=typical_ratio(_per_task(attributable, _cost), _per_task(attributable, _historical_cost)),
        time_ratio=time_ratio(results),
        task_usd=_on_common_tasks(experiment, label, _cost),
        task_seconds=_on_common_tasks(experiment, label, _seconds),
        uses=_uses(results),
        corrections=sum(corrections) if corrections else None,
    )


def _progress(decision: Decision, label: str) -> Progress | None:
    standing = decision.standings.get(label)
    if not (standing and standing.path):
        return None
    labels = list(decision.standings)
    before = decision.standings[labels[labels.index(label) - 1]] if label != labels[0] else None
    return Progress(
        state=standing.state,
        path=[round(position, 2) for position in standing.positions],
        follows=before and before.state,
    )


def _head_to_head(experiment: Experiment, ours: ModelTotals, theirs: ModelTotals) -> HeadToHead:
    one, other = experiment.by_label[ours.label], experiment.by_label[theirs.label]
    return HeadToHead(
        **dict(tally(duels_of(experiment, ours.label, theirs.label))),
        model=ours.label,
        against=theirs.label,
        tasks=len(_per_task(one, lambda _: 1).keys() & _per_task(other, lambda _: 1).keys()),
        failure_rates=(ours.failure_rate, theirs.failure_rate),
        cost_ratio=typical_ratio(_per_task(one, _cost), _per_task(other, _cost)),
    )


def _difference(results: Sequence[Observation], experiment: Experiment) -> tuple[float, Finding] | None:
    """A two-sided p-value that holds at every look, from a bet on each side, and which side is ahead."""
    if (
        len({each.thread for each in results if each.least is not None and each.least == each.most})
        < FEWEST_TO_RULE_OUT
    ):
        return None
    losses = [(thread, -score, known) for thread, score, known in most_scores(results)]
    sides = (least_scores(results, experiment.evidence.known), losses)
    better, worse = (max(log_wealth(scores, 0.5, allowed=0), default=0) for scores in sides)
    return 2 * exp(-max(better, worse)), "better" if better > worse else "worse"


def _on_common_tasks(experiment: Experiment, label: str, measure: Measure) -> Figure | None:
    """A typical amount on the tasks that every model has one for, since these get compared down a column."""
    amounts = {other: known for other, results in experiment.by_label.items() if (known := _per_task(results, measure))}
    ours = amounts.get(label, {}).items()
    return typical(by_thread((key, value) for key, value in ours if all(key in each for each in amounts.values())))


def _exclusion(outcome: Outcome) -> str | None:
    """Why a run is left out of the two sums, which must cover the same tasks."""
    reference = outcome.task.reference
    if outcome.run.state != "done" and not outcome.is_lost:
        return outcome.run.state
    if outcome.usd is None:
        return "replay_cost_unknown"
    if reference is None or reference.cost_usd is None:
        return "historical_cost_unknown"
    return {"shared": "historical_cost_shared", "lower_bound": "historical_lower_bound"}.get(reference.cost_basis)


def _uses(results: Sequence[Outcome]) -> list[Use]:
    counts = [each.run.uses for each in results if each.run.state == "done"]
    return [
        Use(
            name=name,
            runs=sum(bool(each.get(name)) for each in counts),
            calls=sum(each.get(name, 0) for each in counts),
        )
        for name in dict.fromkeys(name for each in counts for name in each)
    ]


def _per_task(results: Sequence[Outcome], measure: Measure) -> dict[TaskKey, float]:
    return by_task((key_of(each.task), measure(each)) for each in results if each.run.state == "done" or each.is_lost)


def _cost(outcome: Outcome) -> float | None:
    return outcome.usd


def _seconds(outcome: Outcome) -> float | None:
    return outcome.run.agent_seconds


def _passed(outcome: Outcome) -> float | None:
    return None if outcome.tests.suite is None else outcome.tests.suite == "passed"


def _historical_cost(outcome: Outcome) -> float | None:
    return outcome.task.reference.cost_usd if outcome.task.reference else None


def _historical_seconds(outcome: Outcome) -> float | None:
    return outcome.task.reference.seconds if outcome.task.reference else None
