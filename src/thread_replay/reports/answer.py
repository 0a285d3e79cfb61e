"""The three figures under a recommendation: what it saves, how sure it is, and whether the judge can be trusted."""

from math import ceil, floor
from operator import itemgetter
from typing import Literal, NamedTuple

from thread_replay.api.comparisons import Comparison
from thread_replay.api.verdicts import ModelTotals, Recommendation, ReviewAudit, times
from thread_replay.planning.planner import counted
from thread_replay.records.usage import dollars


class Tile(NamedTuple):
    label: str
    value: str
    note: str
    tone: Literal["good", "warn", "bad", "plain"] = "plain"


def tiles(comparison: Comparison, *, second_look: bool = False) -> list[Tile]:
    """A `second_look` is a batch that was extended after its results could be seen."""
    advice = comparison.recommendation
    assert advice
    best = next((each for each in comparison.models if each.label == (advice.label or advice.leader)), None)
    return [
        _saving(advice, best or _cheapest(comparison)),
        _sureness(advice, best, comparison, second_look),
        _judge(comparison.review_audit),
    ]


def _cheapest(comparison: Comparison) -> ModelTotals | None:
    """Costs are known even where no model leads, as when the judge is not trusted."""
    ratios = [(each.cost_ratio.value, each) for each in comparison.models if each.cost_ratio]
    return min(ratios, key=itemgetter(0))[1] if ratios else None


def _saving(advice: Recommendation, best: ModelTotals | None) -> Tile:
    if saving := advice.saving:
        share = f"{'At least ' * saving.at_least}{floor(round(100 * saving.share, 6))}%"
        if saving.monthly_usd is None:
            note = "of what these tasks cost. The monthly amount is unknown."
        else:
            monthly = f"{'at least' if saving.at_least else 'about'} {dollars(saving.monthly_usd)} a month"
            note = f"of allowance, worth {monthly}" if saving.subscription else f"or {monthly}"
            note += " on threads like these."
        return Tile("Saving", share, note, "good")
    ratio = best and best.cost_ratio
    note = f"{best.label} typically costs {times(ratio.value)} the original." if best and ratio else ""
    value = {"switch": "None shown", "keep": "None", "undecided": "Not known yet"}[advice.action]
    return Tile("Saving", value, note or "No finished run has an earlier cost to set it against.")


def _sureness(advice: Recommendation, best: ModelTotals | None, comparison: Comparison, second_look: bool) -> Tile:
    if best is None or best.quality is None:
        return Tile("How sure", "No evidence", "No result that counts has been judged.", "warn")
    threads = counted(best.quality.threads, "thread")
    record = f"won {best.wins}, tied {best.ties} and lost {best.losses}"
    if advice.action == "undecided":
        return Tile("How sure", "Not sure", f"On {threads}, {best.label} {record}.", "warn")
    has_variants = any(each.variant for each in comparison.models)  # their bound is against each other
    if advice.action == "keep" or best.loss_bound is None or has_variants:
        return Tile("How sure", threads.capitalize(), f"{best.label} {record}.")
    loss = ceil(round(100 * best.loss_bound, 6))
    confidence = "but on a second look, which is less sure" if second_look else "with 95% confidence"
    note = f"in quality, {confidence}. On {threads} it {record}."
    return Tile("How sure", f"At most {loss}% worse" if loss else "No worse", note, "warn" if second_look else "good")


def _judge(audit: ReviewAudit | None) -> Tile:
    if audit is None:
        return Tile("The judge", "No review", "Only tests and identical patches decide.")
    parts = [f"right on {audit.planted_right} of {audit.planted} pairs with a known answer"] * bool(audit.planted)
    if audit.order_agreement is not None:
        parts.append(f"{audit.order_agreement:.0%} consistent when the order is swapped")
    note = f"It was {', and '.join(parts)}." if parts else "It has judged no pair with a known answer."
    note += f" It agreed with {audit.votes_agreed} of your {counted(audit.votes, 'vote')}." * bool(audit.votes)
    if audit.trusted is None:
        return Tile("The judge", "Not checked", note, "warn")
    if not audit.trusted:
        return Tile("The judge", "Not trusted", note, "bad")
    return Tile("The judge", "Trusted", note, "good")
