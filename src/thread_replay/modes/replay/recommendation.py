"""The decision, in one sentence."""

from math import ceil

from thread_replay.api.verdicts import ModelTotals, Recommendation, times
from thread_replay.modes.planner import counted
from thread_replay.modes.replay.standings import Standings
from thread_replay.scoring.statistics import FEWEST_THREADS


def recommend(standings: Standings, margin: float) -> Recommendation:
    """The cheapest model whose quality loss is bounded within the margin. Otherwise, why there is none."""
    leaders = _leaders(standings)
    leader = (standings.cheapest(leaders) or leaders[0]) if leaders else None
    good_enough = [label for label, totals in standings.models.items() if _within(totals, margin)]
    if standings.final and (label := standings.cheapest(good_enough)):
        chosen = standings.models[label]
        reason = _for(chosen, standings, margin)
        who = chosen.model_dump(include={"model", "effort", "variant"})
        return Recommendation(**who, reason=reason, leader=leader, margin=margin)
    if leader is None:
        return Recommendation(reason=_without_evidence(standings), margin=margin)
    reason = _against_deciding(standings.models[leader], len(leaders) > 1, standings, margin)
    return Recommendation(reason=reason, leader=leader, margin=margin)


def _leaders(standings: Standings) -> list[str]:
    leads = {label: round(lead, 9) for label in standings.models if (lead := standings.lead(label)) is not None}
    return [label for label, lead in leads.items() if lead == max(leads.values())]


def _within(totals: ModelTotals, margin: float) -> bool:
    return _threads(totals) >= FEWEST_THREADS and totals.loss_bound is not None and totals.loss_bound <= margin


def _threads(totals: ModelTotals) -> int:
    return totals.quality.threads if totals.quality else 0


def _for(chosen: ModelTotals, standings: Standings, margin: float) -> str:
    cost = f", and it typically costs {times(chosen.cost_ratio.value)} the original" if chosen.cost_ratio else ""
    loss = f"a loss of at most {_loss(chosen)}" if chosen.loss_bound else "no loss"
    return (
        f"Use {chosen.label}: it is the cheapest model shown to stay within your {_share(margin)} quality margin, "
        f"with {loss} against {_opponent(standings)} over {_threads(chosen)} threads{_failures(chosen)}{cost}."
    )


def _against_deciding(leader: ModelTotals, level: bool, standings: Standings, margin: float) -> str:
    ahead = "shares the lead" if level else "leads"
    who = f"{leader.label} {ahead}" if len(standings.models) > 1 else f"{leader.label} is the only model"
    threads = counted(_threads(leader), "thread")
    loss = f"a quality loss of {_loss(leader)} against {_opponent(standings)} cannot be ruled out{_failures(leader)}"
    if not standings.final:
        return f"No recommendation until the batch ends: so far {who}, on {threads}."
    if _threads(leader) == 1 and not standings.with_reference:
        return f"Too close to call in general: {who} on this task, but on other work {loss}."
    if _threads(leader) < FEWEST_THREADS:
        return f"Too close to call: {who}, but a verdict needs {FEWEST_THREADS} threads, and on {threads} {loss}."
    if _within(leader, margin):
        return f"No model can be called the cheapest: {leader.label} is within your margin, but its cost is unknown."
    if all(totals.finding == "worse" for totals in standings.models.values()):
        return f"No model matches the original work: {who}, but it is measurably worse, and {loss}."
    return f"Too close to call: {who}, but on {threads} {loss}, and your margin is {_share(margin)}."


def _without_evidence(standings: Standings) -> str:
    cheapest = standings.cheapest(list(standings.models))
    if not standings.final:
        return "No recommendation until the batch ends: no result has been judged yet."
    if not any(totals.done for totals in standings.models.values()):
        return "No recommendation: no run finished."
    if len(standings.models) == 1 and not standings.with_reference:
        return "No recommendation: there is neither a reference nor a second model to compare with."
    cost = f"{cheapest} cost the least, but " if cheapest and len(standings.models) > 1 else ""
    return f"Too close to call: {cost}no test or review told the results apart, so no quality loss can be ruled out."


def _failures(totals: ModelTotals) -> str:
    return f" (counting {counted(totals.failed, 'failed run')} as lost)" if totals.failed else ""


def _opponent(standings: Standings) -> str:
    return "the original work" if standings.with_reference else "the other models"


def _loss(totals: ModelTotals) -> str:
    """Rounded up, so that a bound just over the margin does not read as equal to it."""
    return f"{ceil(round(100 * (1 if totals.loss_bound is None else totals.loss_bound), 6))}%"


def _share(margin: float) -> str:
    return f"{100 * margin:g}%"
