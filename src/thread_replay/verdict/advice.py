"""A decision in words: what to do, on what grounds and, where it is undecided, the one step that can settle it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from statistics import fmean
from typing import NamedTuple

from thread_replay.api.verdicts import Better, Extension, ModelTotals, Recommendation, margin_in_words, times
from thread_replay.records.notices import Action, Notice
from thread_replay.records.plans import RecentSpend
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.verdict.experiment import Experiment
from thread_replay.verdict.forecasts import fewest_tasks, tasks_to_settle
from thread_replay.verdict.rule import Decision, least_scores, loss_bound
from thread_replay.verdict.saving import saving_of, scope_of
from thread_replay.verdict.totals import duels_of, tally, time_ratio

MUCH_SLOWER = 1.5
WIDEST_OFFER = 0.5
"""No wider margin than this is suggested."""
MOST_OFFERED = 200
"""The most tasks that are suggested where it is unknown how many there are to be had."""


@dataclass(frozen=True)
class Circumstances:
    """What the advice needs to know of a batch, beside its results."""

    batch: str
    ended: bool = True
    stops_early: bool = False
    recent: RecentSpend | None = None
    subscribed: frozenset[str] = frozenset()
    """The agents that are paid for by a subscription."""
    retryable: Mapping[str | None, int] = field(default_factory=dict)
    """The runs that a retry could mend, by their contender. Known-answer pairs are under None."""
    review_usd: float = 0
    """The mean cost of a review."""
    reviewer: str | None = None
    other_reviewer: str | None = None
    broken_workspace: str | None = None
    """Why a task was passed over, if any was."""


class Conclusion(NamedTuple):
    """A recommendation's own words, and the step that could settle it."""

    code: str
    headline: str
    grounds: str
    step: Notice | None = None
    to_settle: Extension | None = None


class Adviser:
    """Words one decision. Each sentence is built once, from records."""

    def __init__(
        self, experiment: Experiment, decision: Decision, models: list[ModelTotals], circumstances: Circumstances
    ) -> None:
        self._experiment, self._decision, self._batch = experiment, decision, circumstances
        self._models = {totals.label: totals for totals in models}
        self._candidates = {each.label: each for each in experiment.evidence.candidates}

    def recommendation(self, notices: list[Notice]) -> Recommendation:
        decision, ended = self._decision, self._batch.ended
        # A variant costs what its model costs, so doing better is reason enough to use it.
        chosen = (decision.chosen or (decision.better if self._experiment.of_variants else None)) if ended else None
        keep = ended and decision.action == "keep" and any(each.done or each.failed for each in self._models.values())
        answer = self._switch(chosen) if chosen else self._keep() if keep else self._undecided()
        better = self._better(decision.better) if ended and decision.better else None
        sentences = [answer.grounds, self._speed(chosen), better.summary if better else None]
        grounds = " ".join(filter(None, [*sentences, answer.step.text if answer.step else None]))
        advice = Recommendation(
            action="switch" if chosen else "keep" if keep else "undecided",
            code=answer.code,
            headline=answer.headline,
            grounds=grounds,
            reason=f"{answer.headline}: {grounds}",
            scope=scope_of(self._experiment, self._batch.recent),
            better=better,
            remedy=answer.step and answer.step.action,
            to_settle=answer.to_settle,
            leader=self._leader(),
            margin=self._experiment.margin,
            notices=notices,
            caveats=[notice.text for notice in notices],
            **(self._models[chosen].model_dump(include={"model", "effort", "variant"}) if chosen else {}),
        )
        if chosen:
            advice.saving = saving_of(
                decision.standings[chosen].cost,
                self._batch.recent,
                lower_bound=self._models[chosen].at_least is not None,
                subscription=self._experiment.by_label[chosen][0].contender.model.agent in self._batch.subscribed,
            )
        return advice

    def _switch(self, label: str) -> Conclusion:
        if label != self._decision.chosen:
            return Conclusion("better", f"Use {label}", "it saves nothing, but the work improves.")
        margin = self._experiment.margin
        promise = f"at worst it does worse than {self._opponent} on {margin_in_words(margin)}"
        grounds = f"it is the cheapest choice shown to stay within your {100 * margin:g}% margin, so {promise}."
        ruled_out = [other for other, standing in self._decision.standings.items() if standing.is_ruled_out]
        others = "".join(f" {other} {self._objection(other)}." for other in ruled_out if other != self._decision.better)
        return Conclusion("good_enough", f"Use {label}", f"{grounds} It {self._record(label)}.{others}")

    def _keep(self) -> Conclusion:
        experiment, control = self._experiment, self._experiment.control
        objections = [f"{label} {self._objection(label)}" for label in self._candidates]
        grounds = "; ".join(objections) or f"{control} is what you use already, and no other model was tried"
        code = "ruled_out" if objections else "only_control"
        return Conclusion(code, f"Keep {control}" if experiment.of_variants else "Keep what you use", f"{grounds}.")

    def _objection(self, label: str) -> str:
        """Why a candidate is ruled out, as the rest of a sentence that begins with its label."""
        standing = self._decision.standings[label]
        if self._candidates[label].dearer and not standing.better:
            return f"is dearer and is not shown to do better, as it {self._record(label)}"
        if standing.quality == "dropped":
            return f"fell short of your {100 * self._experiment.margin:g}% margin, as it {self._record(label)}"
        if not standing.cost.ratio:
            return "is dearer"
        today = "a fresh run of what you use" if standing.cost.basis == "control" else "what your history records"
        return f"shows no sure saving, at {times(standing.cost.ratio.value)} {today}"

    def _undecided(self) -> Conclusion:
        """Find the first reason why there is no answer, and the step that would remove it."""
        experiment, batch, label = self._experiment, self._batch, self._hopeful()
        record = f"{label} {self._record(label)}" if label else "no result has been judged"
        if not batch.ended:
            return Conclusion("running", "No recommendation until the batch ends", f"so far {record}.")
        if not self._models and batch.broken_workspace:
            grounds = f"no task's workspace works, so no model was paid. {batch.broken_workspace}"
            return Conclusion("no_workspace", "No recommendation", grounds)
        if not self._models:
            return Conclusion("no_fair_task", "No recommendation", "every task is kept out of the verdict.")
        if doubt := self._doubt_of_reviewer():
            return doubt
        open_labels = [each for each, standing in self._decision.standings.items() if not standing.is_ruled_out]
        if mendable := sum(batch.retryable.get(each, 0) for each in (*open_labels, experiment.control or "", None)):
            blocked = label and self._decision.standings[label].blocked
            grounds = f"{record}, but {counted(mendable, 'run')} did not finish, through no fault of a model."
            retry = self._step("retry", batch.batch, "They could change the answer. A retry makes only those.")
            return Conclusion("cut_off" if blocked else "unfinished", "No recommendation yet", grounds, retry)
        if not any(totals.done for totals in self._models.values()):
            return Conclusion("nothing_finished", "No recommendation", "no run finished.")
        if len(self._models) == 1 and not experiment.with_reference:
            grounds = "there is neither a reference nor a second model to compare with."
            step = self._step("models", None, "To compare, `extend` the batch with more `models`.")
            return Conclusion("no_opponent", "No recommendation", grounds, step)
        if label and self._decision.standings[label].quality == "good_enough":
            return self._unsure_of_saving(label)
        if unjudged := self._lack_of_review(open_labels):
            return unjudged
        if label is None:
            return Conclusion("unjudged", "No recommendation", "no test or review could judge the results.")
        return self._needs_tasks(label)

    def _doubt_of_reviewer(self) -> Conclusion | None:
        """The conclusion where the reviewer failed its audit, or had none."""
        audit, batch = self._experiment.audit, self._batch
        if audit and audit.trusted is False:
            right = f"{audit.planted_right} of {counted(audit.planted, 'pair')}"
            grounds = f"the reviewer, {batch.reviewer}, was right on only {right} with a known answer."
            return Conclusion("reviewer_failed", "No recommendation", grounds, self._another_reviewer())
        if audit and not audit.planned:
            text = "To check it, `extend` the batch with the same `reviewer`. The results are kept."
            grounds = "the reviewer was never checked on pairs with a known answer, so its ballots support nothing."
            return Conclusion("unaudited", "No recommendation", grounds, self._step("reviewer", batch.reviewer, text))
        if audit and batch.stops_early and not audit.planted and not batch.retryable.get(None):
            grounds = f"the reviewer, {batch.reviewer}, judged no pair with a known answer."
            return Conclusion("reviewer_failed", "No recommendation", grounds, self._another_reviewer())
        return None

    def _lack_of_review(self, labels: list[str]) -> Conclusion | None:
        """The conclusion where candidates are held back by results that no believable review judged."""
        for label in labels:
            own = any(review.own for each in self._experiment.by_label[label] for review in each.reviews)
            unjudged = sum(each.least != each.most for each in self._candidates[label].results)
            if unjudged and own:
                grounds = f"{label} reviewed its own work, and such ballots support nothing."
                return Conclusion("own_reviewer", "No recommendation", grounds, self._another_reviewer())
            if unjudged and (not self._experiment.audit or self._decision.standings[label].quality == "unjudged"):
                grounds = f"no test or review judged {counted(unjudged, 'result')} of {label}."
                return Conclusion("unjudged", "No recommendation", grounds, self._another_reviewer())
        return None

    def _unsure_of_saving(self, label: str) -> Conclusion:
        """The conclusion for a model that is good enough, and not shown to cost less."""
        cost, grounds = self._decision.standings[label].cost, f"{label} is within your margin, but"
        if not self._models[label].task_usd:
            return Conclusion("cost_unknown", "No saving is shown", f"{grounds} its cost is unknown.")
        if cost.basis == "control":
            more = self._more_tasks("To tell, `extend` the batch with more tasks.")
            offer = more if self._spare_tasks else None
            return Conclusion("saving_unsure", "No saving is shown", f"{grounds} the difference may be chance.", offer)
        text = "To tell, `extend` the batch with the model that you use among its `models`."
        grounds += " its prices and your history do not show that it costs less."
        step = None if self._experiment.control else self._step("models", None, text)
        return Conclusion("needs_control", "No saving is shown", grounds, step)

    def _needs_tasks(self, label: str) -> Conclusion:
        """The conclusion where only more tasks, or a wider margin, could decide."""
        evidence, results = self._experiment.evidence, self._candidates[label].results
        scores, models = least_scores(results, evidence.known), len(evidence.candidates)
        is_behind = fmean([score for _, score, _ in scores] or [0]) < -evidence.margin
        is_few = len(scores) < fewest_tasks(evidence.margin, models)
        headline = "Too few tasks to call" if is_few or is_behind else "Too close to call"
        grounds = (
            f"{label} {self._record(label)}. That does not rule out that it does worse than {self._opponent} on "
            f"{margin_in_words(evidence.margin)}, which is your {100 * evidence.margin:g}% margin."
        )
        if self._decision.step:
            text = "To go on with the runs that were left out, `extend` the batch with a `strategy`."
            return Conclusion("runs_left", headline, grounds, self._step("strategy", "cheapest_first", text))
        if not any(each.task.reference for each in self._experiment.outcomes):
            return Conclusion("open", headline, grounds)
        needed = None if is_behind else tasks_to_settle(scores, evidence.margin, models)
        if needed and needed <= self._spare_tasks:
            offer = Extension(extend=self._batch.batch, threads=needed, usd=self._price(label, needed))
            price = f", for about {dollars(offer.usd)}," if offer.usd else ""
            text = (
                f"About {counted(needed, 'more task')}{price} would probably settle it: `extend` the batch with them."
            )
            return Conclusion("open", headline, grounds, self._more_tasks(text), offer)
        lack = "Your history has too few other tasks to settle it. " if needed and self._batch.recent else ""
        if (bound := loss_bound(results, evidence)) <= WIDEST_OFFER and bound > evidence.margin:
            wider = f"{ceil(round(100 * bound, 6)) / 100:g}"
            text = f"{lack}It is shown to be within a `margin` of {wider}: `extend` the batch with that if it will do."
            return Conclusion("open", headline, grounds, self._step("margin", wider, text))
        text = f"{lack}Your `commits` can serve as further tasks."
        return Conclusion("open", headline, grounds, self._step("commits", None, text) if lack else None)

    def _price(self, label: str, tasks: int) -> float | None:
        """What more tasks would cost. They go to every contender, unless the batch stops early."""
        usd = self._batch.review_usd
        for paying in [label] if self._batch.stops_early else self._models:
            results = self._experiment.by_label[paying]
            if not (costs := [each.usd for each in results if each.usd is not None]):
                return None
            usd += max(each.repeat for each in results) * (fmean(costs) + self._batch.review_usd)
        return round(tasks * usd, 4)

    def _better(self, label: str) -> Better:
        ratio = self._decision.standings[label].cost.ratio
        cost = f"at {times(ratio.value)} the cost of what you use" if ratio else "at an extra cost that is unknown"
        return Better(
            **self._models[label].model_dump(include={"model", "effort", "variant"}),
            extra_cost=round(ratio.value - 1, 4) if ratio else None,
            summary=f"{label} is shown to do better work, {cost}: it {self._record(label)}.",
        )

    def _speed(self, label: str | None) -> str | None:
        """A sentence on a model's speed, where that differs much and beyond chance."""
        sides = self._experiment.by_label
        ratio = time_ratio(sides[label], sides.get(self._experiment.control or "")) if label else None
        if not (ratio and ratio.low and ratio.high) or ratio.low <= 1 <= ratio.high:
            return None
        if 1 / MUCH_SLOWER < ratio.value < MUCH_SLOWER:
            return None
        return f"It is {'slower' if ratio.value > 1 else 'faster'}, and typically takes {times(ratio.value)} as long."

    def _record(self, label: str) -> str:
        """A model's wins, ties and losses, as the rest of a sentence that begins with its label."""
        counts = tally(duels_of(self._experiment, label, self._experiment.opponent))
        tasks = counted(counts.wins + counts.ties + counts.losses, "task")
        failed = self._models[label].failed + self._models[label].failed_before
        failures = f" (counting {counted(failed, 'failed run')} as lost)" if failed else ""
        return f"won {counts.wins}, tied {counts.ties} and lost {counts.losses} of {tasks}{failures}"

    def _hopeful(self) -> str | None:
        """The candidate that is nearest to qualifying."""
        hopes = {
            label: (standing.quality == "good_enough", standing.path[-1])
            for label, standing in self._decision.standings.items()
            if standing.path and not standing.is_ruled_out
        }
        return max(hopes, key=hopes.__getitem__, default=None)

    def _leader(self) -> str | None:
        """The model with the best mean score, and the cheapest of equals. One that never passes the tests is last."""

        def merit(totals: ModelTotals) -> tuple[bool, float, float]:
            passes = bool(totals.done) and not (totals.pass_rate and not totals.pass_rate.value)
            usd = totals.task_usd.value if totals.task_usd else float("inf")
            return passes, totals.quality.value if totals.quality else -1, -usd

        judged = [totals for totals in self._models.values() if totals.quality]
        return max(judged, key=merit).label if judged else None

    def _another_reviewer(self) -> Notice:
        other = self._batch.other_reviewer
        which = "another `reviewer`" if self._batch.reviewer else "a `reviewer` that is no contender"
        text = f"To go on, `extend` the batch with {which}{f', such as {other}' if other else ''}. Results are kept."
        return self._step("reviewer", other, text)

    def _more_tasks(self, text: str) -> Notice:
        """The step that adds tasks: a decision draws its own, and any other batch needs them named."""
        is_drawn = self._batch.recent and self._batch.recent.sampled
        return self._step("decide" if is_drawn else "extend", self._batch.batch, text)

    @staticmethod
    def _step(argument: str, value: str | None, text: str) -> Notice:
        return Notice(code=argument, text=text, action=Action(argument=argument, value=value))

    @property
    def _spare_tasks(self) -> int:
        recent = self._batch.recent
        return recent.spare_tasks if recent and recent.spare_tasks is not None else MOST_OFFERED

    @property
    def _opponent(self) -> str:
        return self._experiment.opponent or ("the original work" if self._experiment.with_reference else "the others")
