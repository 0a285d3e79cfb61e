"""The decision among variants of one model.

It asks "cheaper and no worse?", because a change in cost shows on tens of threads, and one in quality on hundreds.
"""

from collections.abc import Iterator
from math import ceil

from thread_replay.api.verdicts import ModelTotals, Recommendation, times
from thread_replay.planning.planner import counted
from thread_replay.verdict.standings import Standings
from thread_replay.verdict.statistics import FEWEST_THREADS


def compares_variants(standings: Standings) -> bool:
    models = standings.models.values()
    return len(models) > 1 and len({(each.model, each.effort) for each in models}) == 1


def base_of(standings: Standings) -> str:
    """The side without a variant, which is what the person uses today, or else the first."""
    return min(standings.models, key=lambda label: bool(standings.models[label].variant))


def recommend_variant(standings: Standings, margin: float) -> Recommendation:
    """Each variant is set against the base, and the base against them all."""
    labels = list(standings.models)
    base = base_of(standings)
    rivals = {label: [other for other in labels if other != base] if label == base else [base] for label in labels}

    def decided(label: str, headline: str) -> Recommendation:
        grounds = f"it is {headline}. {_figures(standings, label, rivals[label])}"
        if not standings.models[label].variant:
            return Recommendation(action="keep", reason=f"Keep {label}: {grounds}", leader=label, margin=margin)
        who = standings.models[label].model_dump(include={"model", "effort", "variant"})
        return Recommendation(**who, action="switch", reason=f"Use {label}: {grounds}", leader=label, margin=margin)

    if not standings.final:
        return Recommendation(
            reason="No recommendation until the batch ends: runs are still being made.", margin=margin
        )
    cheaper = [a for a in labels if all(_cheaper_and_no_worse(standings, a, b, margin) for b in rivals[a])]
    if label := standings.cheapest(cheaper):
        return decided(label, f"cheaper and no worse, within your {100 * margin:g}% margin")
    if better := [a for a in labels if all(standings.beats(a, b) for b in rivals[a])]:
        return decided(standings.cheapest(better) or better[0], "measurably better")
    figures = " ".join(_figures(standings, label, [base]) for label in rivals[base])
    needs = f"That takes {FEWEST_THREADS} threads or more, a cost surely below 1×, and a loss within {100 * margin:g}%."
    reason = f"Too close to call: no side is shown to be cheaper and no worse. {figures} {needs}"
    return Recommendation(reason=reason, margin=margin)


def unused_caveats(models: list[ModelTotals]) -> Iterator[str]:
    for totals in models:
        for use in totals.uses:
            if totals.done and not use.runs:
                yield f"{totals.label} never used its {use.name}, so no difference comes from using it."


def _cheaper_and_no_worse(standings: Standings, ours: str, theirs: str, margin: float) -> bool:
    ratio, (loss, threads) = standings.cost_ratio(ours, theirs), standings.loss_against(ours, theirs)
    return bool(ratio and ratio.high and ratio.high < 1) and threads >= FEWEST_THREADS and loss <= margin


def _figures(standings: Standings, ours: str, rivals: list[str]) -> str:
    def against(theirs: str) -> str:
        ratio, (loss, threads) = standings.cost_ratio(ours, theirs), standings.loss_against(ours, theirs)
        span = f" ({times(ratio.low)} to {times(ratio.high)})" if ratio and ratio.low and ratio.high else ""
        cost = f"typically costs {times(ratio.value)}{span}" if ratio else "has an unknown cost"
        quality = f"loses at most {ceil(round(100 * loss, 6))}% in quality over {counted(threads, 'judged thread')}"
        return f"Against {theirs}, {ours} {cost}, and {quality if threads else 'its quality is unknown'}."

    return " ".join(map(against, rivals))
