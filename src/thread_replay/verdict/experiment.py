"""A batch's results, and how they become the rule's evidence: who is set against whom, and what counts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from thread_replay.api.verdicts import ReviewAudit
from thread_replay.records.outcomes import Outcome, TaskTests, known_reference
from thread_replay.records.usage import Price
from thread_replay.verdict.duels import Duel, against_reference, between, key_of
from thread_replay.verdict.evidence import Candidate, Evidence, Observation


@dataclass(frozen=True)
class Experiment:
    outcomes: Sequence[Outcome]
    """In the plan's order, without the tasks that are kept out of the verdict or were passed over."""
    tests: Mapping[str, TaskTests]
    margin: float
    usual: str | None = None
    """The contender that is what the person uses today."""
    dearer: Collection[str] = ()
    """The contenders that are to be tested for being better."""
    audit: ReviewAudit | None = None
    known: Mapping[str, int] = field(default_factory=dict)
    """By task, the reviewer's score on its known-answer pair."""
    waiting: Collection[str] = ()
    """The work runs that are yet to be made, tested or reviewed."""
    cut_off: Collection[str] = ()
    """The work runs that were stopped from outside, or that the batch had no money to make or review."""
    historical_prices: Mapping[str, Price] = field(default_factory=dict)

    @cached_property
    def by_label(self) -> dict[str, list[Outcome]]:
        results = defaultdict(list)
        for each in self.outcomes:
            results[each.contender.label].append(each)
        return dict(results)

    @cached_property
    def with_reference(self) -> bool:
        return any(known_reference(each.task) for each in self.outcomes)

    @cached_property
    def of_variants(self) -> bool:
        """Whether all sides are one model at one effort."""
        return len(self.by_label) > 1 and len({each.contender.model for each in self.outcomes}) == 1

    @cached_property
    def control(self) -> str | None:
        """The side to beat on cost. Among variants it is the one without a variant, or else the first."""
        if self.of_variants:
            return min(self.by_label, key=lambda label: bool(self.by_label[label][0].contender.variant))
        return self.usual if self.usual in self.by_label else None

    @property
    def opponent(self) -> str | None:
        """The contender that quality is measured against, if that is not the reference."""
        return self.control if self.of_variants or not self.with_reference else None

    @property
    def believes_reviewer(self) -> bool:
        return bool(self.audit and self.audit.is_believed)

    @cached_property
    def evidence(self) -> Evidence:
        candidates = []
        for label, outcomes in self.by_label.items():
            if label != self.control:
                results = self.observations(label, self.opponent)
                left = len({each.task.id for each in outcomes}) - len(results)
                candidates.append(Candidate(label, results, left, dearer=label in self.dearer))
        has_cost_to_beat = bool(self.control) or any(each.task.thread for each in self.outcomes)
        return Evidence(self.margin, candidates, list(self.known.values()), needs_saving=has_cost_to_beat)

    def observations(self, label: str, opponent: str | None) -> list[Observation]:
        """Score and price a contender task by task, up to the first that is waiting. Repeats are averaged.

        With no `opponent` it is scored against the reference or, in a batch that has none, its toughest rival.
        """
        found = []
        for sides in self._by_task.values():
            if label not in sides:
                continue
            others = [opponent] if opponent else [] if self.with_reference else sides.keys() - {label}
            ours, rivals = sides[label], [sides[other] for other in others if other in sides]
            runs = {each.run.id for side in (ours, *rivals) for each in side}
            if any(run in self.waiting for run in runs):
                break
            task = ours[0].task
            tests = self.tests[task.id]
            contests = [[between(*pair, tests) for pair in zip(ours, rival, strict=False)] for rival in rivals]
            if self.with_reference and not opponent:
                contests = [[against_reference(each, tests)[0] for each in ours]]
            least, most = _toughest(contests)
            # A score that is on record stands for one repeat at least, whatever became of the task's other runs.
            cut = sum(run in self.cut_off for run in runs)
            cut_off = min(cut, 1) if least is None else min(cut, len(ours) - 1) / len(ours)
            known = self.known.get(task.id) if self.believes_reviewer else 1
            scored = Observation(key_of(task)[0], least, most, known, cut_off=cut_off)
            found.append(self._with_costs(scored, ours, sides.get(self.control or "", [])))
        return found

    @cached_property
    def _by_task(self) -> dict[str, dict[str, list[Outcome]]]:
        """The outcomes by task and then contender, without the ballots of a reviewer that cannot be believed."""
        tasks: dict[str, dict[str, list[Outcome]]] = {}
        for each in self.outcomes:
            believed = each if self.believes_reviewer or not each.reviews else replace(each, reviews=[])
            tasks.setdefault(each.task.id, {}).setdefault(each.contender.label, []).append(believed)
        return tasks

    def _with_costs(self, scored: Observation, ours: list[Outcome], controls: list[Outcome]) -> Observation:
        paid = [each for each in ours if each.usd is not None]
        alike = [each for each in controls if each.run.ended_after in {own.run.ended_after for own in paid}]
        spent = _mean(each.run.spend.charged_usd for each in ours) if scored.cut_off else None
        return scored._replace(
            usd=_mean(each.usd for each in paid) if paid else spent or None,
            control_usd=_mean(each.usd for each in alike or controls * (not paid)),
            awaits_control=any(not each.run.ended or each.run.unneeded for each in controls),
            historical_usd=_mean(map(_historical_usd, paid or ours)),
            repriced_usd=_mean(map(self._repriced_usd, paid)),
            failed=any(each.is_lost for each in ours),
        )

    def _repriced_usd(self, outcome: Outcome) -> float | None:
        """What a run's tokens cost at the prices of the model that did its task at the time."""
        reference = outcome.task.reference
        price = self.historical_prices.get(reference.main_model or "") if reference else None
        return price.cost(outcome.run.spend.tokens) if price else None


def _toughest(contests: Iterable[Sequence[Duel]]) -> tuple[float | None, float | None]:
    """The least and the most score against the opponent that a side did worst against."""
    bounds = [(_mean(duel.least for duel in duels), _mean(duel.most for duel in duels)) for duels in contests]
    least, most = ([each[side] for each in bounds] for side in (0, 1))
    return min((x for x in least if x is not None), default=None), min((x for x in most if x is not None), default=None)


def _historical_usd(outcome: Outcome) -> float | None:
    reference = outcome.task.reference
    return reference.cost_usd if reference and reference.cost_basis != "shared" else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
