"""A batch's outcomes as figures: each model against the reference, and each against each other."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from statistics import fmean

from thread_replay.api.verdicts import AtLeast, Figure, HeadToHead, ModelTotals, Use, named
from thread_replay.records.outcomes import Outcome, TaskTests
from thread_replay.replay.follow_ups.reporting import total_corrections
from thread_replay.scoring.versions import known_reference
from thread_replay.verdict.duels import against_reference, between, key_of, matched
from thread_replay.verdict.statistics.figures import TaskKey, by_task, by_thread, mean_share, typical, typical_ratio
from thread_replay.verdict.statistics.quality import Duel, cautious, findings, loss_bound, tally

Measure = Callable[[Outcome], float | None]


class Standings:
    def __init__(
        self, outcomes: Sequence[Outcome], tests: Mapping[str, TaskTests], *, final: bool, reviews_believed: bool = True
    ) -> None:
        """Nothing is claimed until it is `final`: early results are the quick ones, and each look is another chance."""
        self.final = final
        self.with_reference = any(known_reference(each.task) for each in outcomes)
        self.of_threads = any(each.task.thread for each in outcomes)
        self._tests = tests
        self._results: dict[str, list[Outcome]] = {}
        for each in outcomes:
            self._results.setdefault(each.contender.label, []).append(each)
        self._duels = {
            (ours, theirs): [
                between(one, other, tests[one.task.id])
                for one, other in matched(self._results[ours], self._results[theirs])
            ]
            for ours, theirs in permutations(self._results, 2)
        }
        self.models = {label: self._totals(label) for label in self._results}
        self.head_to_head = [self._head_to_head(*pair) for pair in combinations(self._results, 2)]
        self.believed = self
        """The standings that claims rest on. They lack the ballots of a reviewer that cannot be believed."""
        if not reviews_believed:
            self.believed = Standings([replace(each, reviews=[]) for each in outcomes], tests, final=final)
            for label, totals in self.models.items():
                totals.loss_bound = self.believed.models[label].loss_bound
        elif final:
            self._add_findings()

    def scores(self, label: str, *, only_known: bool = False) -> list[float]:
        """Each thread's, with a model's own failures as losses. So is what nothing judged, unless `only_known`."""
        duels = self._against_all(label)
        return cautious([duel for duel in duels if not only_known or duel.score is not None or duel.most is None])

    def has_unjudged(self) -> bool:
        return any(duel.score is None and duel.most for label in self.models for duel in self._against_all(label))

    def against_history(self, label: str) -> AtLeast | None:
        """What its tasks cost then and now, counting historical costs that are lower bounds."""
        sums = cost_sums(self._results[label], None, "historical_lower_bound")
        return sums if sums and sums.historical_usd else None

    def against_contender(self, ours: str, theirs: str) -> AtLeast | None:
        """The same, with `theirs` in the place of history."""
        new, old = self._measured(ours, _cost), self._measured(theirs, _cost)
        both = new.keys() & old.keys()
        before, after = (sum(side[key] for key in both) for side in (old, new))
        return AtLeast(paired=len(both), historical_usd=before, replay_usd=after) if before else None

    def is_surely_cheaper(self, label: str) -> bool:
        """Than history: in sum, and on a typical thread beyond chance."""
        pairs = [each for each in self._results[label] if exclusion(each) in (None, "historical_lower_bound")]
        ratio = typical_ratio(_per_task(pairs, _cost), _per_task(pairs, _historical_cost))
        if (sums := self.against_history(label)) and not sums.replay_usd:
            return True  # a free model has no ratio
        return bool(sums and sums.replay_usd < sums.historical_usd and ratio and ratio.high and ratio.high < 1)

    def lead(self, label: str) -> float | None:
        """A model's average score against the other models, with its failures as losses. None without any verdict."""
        contests = self._against_others(label) or [self._against_all(label)]
        judged = [duels for duels in contests if any(duel.score is not None for duel in duels)]
        if not judged and not self.models[label].quality:
            return None
        return fmean(fmean(cautious(duels) or [0]) for duels in contests)

    def cheapest(self, labels: Sequence[str]) -> str | None:
        """The one that undercuts the most others, each on the tasks that both finished. None if none has a cost."""
        costs = {label: known for label in labels if (known := self._measured(label, _cost))}

        def advantage(label: str) -> tuple[int, float]:
            ratios = [ratio.value for other in costs.values() if (ratio := typical_ratio(costs[label], other))]
            return sum(ratio < 1 for ratio in ratios), -fmean(ratios or [1])

        return max(costs, key=advantage, default=None)

    def cost_ratio(self, ours: str, theirs: str) -> Figure | None:
        return typical_ratio(self._measured(ours, _cost), self._measured(theirs, _cost))

    def loss_against(self, ours: str, theirs: str) -> tuple[float, int]:
        """The loss not ruled out, and the threads that were judged."""
        duels = self._telling_duels(ours, theirs)
        judged = tally(duels).quality
        return loss_bound(duels, len(self._results)), judged.threads if judged else 0

    def scores_against(self, ours: str, theirs: str) -> list[float]:
        return cautious(self._telling_duels(ours, theirs))

    def _telling_duels(self, ours: str, theirs: str) -> list[Duel]:
        """Two losses to the reference are no tie."""

        def lost(each: Outcome) -> bool:
            return (
                bool(known_reference(each.task)) and against_reference(each, self._tests[each.task.id])[0].score == -1
            )

        pairs = zip(matched(self._results[ours], self._results[theirs]), self._duels[ours, theirs], strict=True)
        return [duel for pair, duel in pairs if duel.score != 0 or not all(map(lost, pair))]

    def beats(self, ours: str, theirs: str) -> bool:
        wins = ((ours, theirs, "better"), (theirs, ours, "worse"))
        return any((pair.model, pair.against, pair.finding) in wins for pair in self.head_to_head)

    def _against_others(self, label: str) -> list[list[Duel]]:
        return [duels for (ours, _), duels in self._duels.items() if ours == label]

    def _against_all(self, label: str) -> list[Duel]:
        """Against the reference or, in a batch that has none, against the other models."""
        if not self.with_reference:
            return [duel for duels in self._against_others(label) for duel in duels]
        results = [each for each in self._results[label] if known_reference(each.task)]
        return [against_reference(each, self._tests[each.task.id])[0] for each in results]

    def _totals(self, label: str) -> ModelTotals:
        results, duels = self._results[label], self._against_all(label)
        states = Counter(each.run.state for each in results)
        exact, bounded = (cost_sums(results, reason) for reason in (None, "historical_lower_bound"))
        contest = tally(duels)
        bound = max(
            (
                loss_bound(each, len(self._results))
                for each in ([duels] if self.with_reference else self._against_others(label))
            ),
            default=1,
        )
        attributable = [each for each in results if not exclusion(each)]
        return ModelTotals(
            **dict(contest),
            **named(results[0].contender),
            control=any(each.control for each in results),
            planned=len(results),
            done=states["done"],
            failed=sum(each.run.counts_as_lost for each in results),
            unknown=sum(bool(each.run.failure) and not each.run.counts_as_lost for each in results),
            failed_before=sum(len(each.failed_before) for each in results),
            cut_short=next((each.run.error for each in results if each.run.unneeded), None),
            paired=exact.paired if exact else 0,
            historical_usd=exact.historical_usd if exact else None,
            replay_usd=exact.replay_usd if exact else None,
            at_least=bounded,
            excluded=dict(Counter(filter(None, map(exclusion, results)))),
            loss_bound=round(bound, 4) if contest.quality else None,
            pass_rate=mean_share(by_thread(self._measured(label, _passed).items())),
            cost_ratio=typical_ratio(_per_task(attributable, _cost), _per_task(attributable, _historical_cost)),
            time_ratio=typical_ratio(self._measured(label, _seconds), self._measured(label, _historical_seconds)),
            task_usd=self._on_common_tasks(label, _cost),
            task_seconds=self._on_common_tasks(label, _seconds),
            uses=_uses(results),
            corrections=total_corrections(results),
        )

    def _head_to_head(self, ours: str, theirs: str) -> HeadToHead:
        one, other = self.models[ours], self.models[theirs]
        return HeadToHead(
            **dict(tally(self._duels[ours, theirs])),
            model=ours,
            against=theirs,
            tasks=len(self._measured(ours, lambda _: 1).keys() & self._measured(theirs, lambda _: 1).keys()),
            failure_rates=(one.failure_rate, other.failure_rate),
            cost_ratio=self.cost_ratio(ours, theirs),
        )

    def _add_findings(self) -> None:
        """All comparisons are one family, so that adding models adds no false winners.

        A model that was dropped for its early results is left out, since no test is valid for it.
        """
        whole = {label: totals for label, totals in self.models.items() if not totals.cut_short}
        models = whole if self.with_reference else {}
        pairs = [pair for pair in self.head_to_head if {pair.model, pair.against} <= whole.keys()]
        comparisons = [self._against_all(label) for label in models]
        comparisons += [self._duels[pair.model, pair.against] for pair in pairs]
        for contest, (p, finding) in zip([*models.values(), *pairs], findings(comparisons), strict=True):
            contest.p_value, contest.finding = p and float(f"{p:.3g}"), finding

    def _measured(self, label: str, measure: Measure) -> dict[TaskKey, float]:
        return _per_task(self._results[label], measure)

    def _on_common_tasks(self, label: str, measure: Measure) -> Figure | None:
        """These figures get compared down a column, so each must cover the same tasks."""
        others = [known for other in self._results if (known := self._measured(other, measure))]
        ours = self._measured(label, measure).items()
        return typical(by_thread((key, value) for key, value in ours if all(key in each for each in others)))


def exclusion(outcome: Outcome) -> str | None:
    """Why a run is left out of the two sums, which must cover the same tasks."""
    run, reference = outcome.run, outcome.task.reference
    if run.state != "done":
        return run.state
    if run.spend.known_usd is None:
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


def cost_sums(results: Sequence[Outcome], *reasons: str | None) -> AtLeast | None:
    """Over the runs whose `exclusion` is one of `reasons`."""
    pairs = [each for each in results if exclusion(each) in reasons]
    old, new = _per_task(pairs, _historical_cost), _per_task(pairs, _cost)
    return AtLeast(paired=len(old), historical_usd=_total(old), replay_usd=_total(new)) if pairs else None


def _total(costs: dict[TaskKey, float]) -> float:
    return round(sum(costs.values()), 10)


def _per_task(results: Sequence[Outcome], measure: Measure) -> dict[TaskKey, float]:
    return by_task((key_of(each.task), measure(each)) for each in results if each.run.state == "done")


def _cost(outcome: Outcome) -> float | None:
    return outcome.run.spend.known_usd


def _seconds(outcome: Outcome) -> float | None:
    return outcome.run.agent_seconds


def _passed(outcome: Outcome) -> float | None:
    return None if outcome.tests.suite is None else outcome.tests.suite == "passed"


def _historical_cost(outcome: Outcome) -> float | None:
    return outcome.task.reference.cost_usd if outcome.task.reference else None


def _historical_seconds(outcome: Outcome) -> float | None:
    return outcome.task.reference.seconds if outcome.task.reference else None
