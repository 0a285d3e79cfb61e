"""The decision, in one sentence: switch to a model, keep what you use, or find out more."""

from collections.abc import Collection
from math import ceil

from thread_replay.api.verdicts import ModelTotals, Recommendation, times
from thread_replay.planning.planner import counted
from thread_replay.verdict.standings import Standings
from thread_replay.verdict.statistics import FEWEST_THREADS
from thread_replay.verdict.statistics.bounded import highest_mean
from thread_replay.verdict.statistics.figures import FEWEST_FOR_INTERVAL
from thread_replay.verdict.statistics.forecasts import expected_quality

PLAINLY_DEARER = 2


class Decision:
    """Where the tasks are past threads, what the person uses today is a candidate, and the one to beat."""

    def __init__(self, standings: Standings, margin: float, usual: Collection[str] = ()) -> None:
        """`usual` are the contenders that are what the person uses today."""
        self._standings, self._margin, self._usual = standings, margin, usual
        self._models = {label: totals for label, totals in standings.models.items() if totals.was_tried}
        self._objections = {label: why for label in self._models if (why := self._objection(label))}

    def recommendation(self) -> Recommendation:
        standings, leaders = self._standings, self._leaders()
        leader = (standings.cheapest(leaders) or leaders[0]) if leaders else None
        result = Recommendation(reason="", leader=leader, margin=self._margin)
        if standings.final and (label := standings.cheapest(list(filter(self._is_proven, self._models)))):
            chosen = self._models[label]
            who = chosen.model_dump(include={"model", "effort", "variant"})
            return result.model_copy(update={**who, "action": "switch", "reason": self._for(chosen)})
        if standings.final and self._objections and self._objections.keys() == self._models.keys():
            grounds = "; ".join(f"{label} {why}" for label, why in self._objections.items())
            return result.model_copy(update={"action": "keep", "reason": f"Keep what you use: {grounds}."})
        result.reason = self._why_undecided(self.hopeful() or leader, leaders) if leader else self._without_evidence()
        return result

    def hopeful(self) -> str | None:
        """The model that more threads are likeliest to clear."""
        judged = [label for label, totals in self._models.items() if totals.quality and label not in self._objections]
        hopes = {label: round(expected_quality(self._standings.scores(label)), 9) for label in judged}
        best = [label for label, hope in hopes.items() if hope == max(hopes.values())]
        return (self._standings.cheapest(best) or best[0]) if best and self._standings.with_reference else None

    def is_within_margin(self, label: str) -> bool:
        totals = self._models[label]
        bounded = totals.loss_bound is not None and totals.loss_bound <= self._margin
        return bounded and _threads(totals) >= FEWEST_THREADS and not totals.cut_short

    def _is_proven(self, label: str) -> bool:
        if not self.is_within_margin(label) or label in self._objections:
            return False
        return not self._standings.of_threads or self._standings.is_surely_cheaper(label)

    def _objection(self, label: str) -> str | None:
        """Why no number of threads is likely to make it the better choice than today's."""
        standings, totals = self._standings, self._models[label]
        if not (standings.of_threads and standings.with_reference):
            return None
        if label in self._usual:
            return "is what you use already" if len(self._models) > 1 or _threads(totals) >= FEWEST_THREADS else None
        scores = standings.scores(label, only_known=True)
        beyond_margin = bool(scores) and expected_quality(scores) < -self._margin
        if beyond_margin and totals.cut_short:
            return f"was dropped after {counted(len(scores), 'thread')} as unlikely to qualify"
        if len(scores) >= FEWEST_THREADS and sum(scores) < -self._margin * len(scores) and highest_mean(scores) < 0:
            lost = sum(score < 0 for score in scores)
            return f"is worse than the original work, losing {lost} of {len(scores)} threads{_failures(totals)}"
        return self._cost_objection(label)

    def _cost_objection(self, label: str) -> str | None:
        totals, costs = self._models[label], self._standings.against_history(label)
        ratio, tasks = (costs.replay_usd / costs.historical_usd, costs.paired) if costs else (0, 0)
        if (tasks >= FEWEST_THREADS and ratio >= 1) or (tasks >= FEWEST_FOR_INTERVAL and ratio >= PLAINLY_DEARER):
            better = "does better work, but " * (totals.finding == "better")
            recorded = "what your history records, which is a lower bound" if totals.at_least else "the original"
            return f"{better}shows no saving, at {times(ratio)} {recorded}"
        reruns = (self._standings.cost_ratio(label, usual) for usual in self._usual)
        if any(each and each.threads >= FEWEST_THREADS and each.value >= 1 for each in reruns):
            return "costs no less than a fresh run of the model that you use"
        return None

    def _leaders(self) -> list[str]:
        """A model that never passes the tests does not lead one that may."""
        sound = [label for label, m in self._models.items() if m.done and not (m.pass_rate and not m.pass_rate.value)]
        leads = {label: self._standings.lead(label) for label in sound or self._models}
        known = {label: round(lead, 9) for label, lead in leads.items() if lead is not None}
        return [label for label, lead in known.items() if lead == max(known.values())]

    def _for(self, chosen: ModelTotals) -> str:
        cost = f", and it typically costs {times(chosen.cost_ratio.value)} the original" if chosen.cost_ratio else ""
        loss = f"a loss of at most {_loss(chosen)}" if chosen.loss_bound else "no loss"
        return (
            f"Use {chosen.label}: it is the cheapest model shown to stay within your {self._margin_share} quality "
            f"margin, with {loss} against {self._opponent} over {_threads(chosen)} threads{_failures(chosen)}{cost}."
        )

    def _why_undecided(self, label: str, leaders: list[str]) -> str:
        standings, best = self._standings, self._models[label]
        place = "is the best hope" if label not in leaders else "shares the lead" if len(leaders) > 1 else "leads"
        who = f"{label} {place}" if len(standings.models) > 1 else f"{label} is the only model"
        threads = counted(_threads(best), "thread")
        loss = f"a quality loss of {_loss(best)} against {self._opponent} cannot be ruled out{_failures(best)}"
        if not standings.final:
            return f"No recommendation until the batch ends: so far {who}, on {threads}."
        if _threads(best) == 1 and not standings.with_reference:
            return f"Too close to call in general: {who} on this task, but on other work {loss}."
        if _threads(best) < FEWEST_THREADS:
            return f"Too close to call: {who}, but a verdict needs {FEWEST_THREADS} threads, and on {threads} {loss}."
        if self.is_within_margin(label):
            return f"No saving is shown: {label} is within your margin, but {self._cost_doubt(label)}."
        if all(totals.finding == "worse" for totals in self._models.values()):
            return f"No model matches the original work: {who}, but it is measurably worse, and {loss}."
        return f"Too close to call: {who}, but on {threads} {loss}, and your margin is {self._margin_share}."

    def _cost_doubt(self, label: str) -> str:
        if not self._models[label].task_usd:
            return "its cost is unknown"
        if not self._standings.against_history(label):
            return "what these threads cost originally is unknown"
        return "the difference in cost may be chance"

    def _without_evidence(self) -> str:
        standings, models = self._standings, self._models.values()
        if not standings.final:
            return "No recommendation until the batch ends: no result has been judged yet."
        if not any(totals.done for totals in models):
            return "No recommendation: no run finished."
        if len(standings.models) == 1 and not standings.with_reference:
            return "No recommendation: there is neither a reference nor a second model to compare with."
        if unfinished := [totals.label for totals in models if not totals.done]:
            return f"No recommendation: {', '.join(unfinished)} finished no run, and nothing judged the other results."
        comparable = len(models) > 1 and all(totals.task_usd and totals.done == totals.planned for totals in models)
        cost = f"{standings.cheapest(list(self._models))} cost the least, but " if comparable else ""
        return (
            f"Too close to call: {cost}no test or review told the results apart, so no quality loss can be ruled out."
        )

    @property
    def _opponent(self) -> str:
        return "the original work" if self._standings.with_reference else "the other models"

    @property
    def _margin_share(self) -> str:
        return f"{100 * self._margin:g}%"


def _threads(totals: ModelTotals) -> int:
    return totals.quality.threads if totals.quality else 0


def _failures(totals: ModelTotals) -> str:
    return f" (counting {counted(totals.failed, 'failed run')} as lost)" if totals.failed else ""


def _loss(totals: ModelTotals) -> str:
    """Rounded up, so that a bound just over the margin does not read as equal to it."""
    return f"{ceil(round(100 * (1 if totals.loss_bound is None else totals.loss_bound), 6))}%"
