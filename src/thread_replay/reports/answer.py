"""What stands under a recommendation: its saving, how sure it is, what it holds for, and the next step."""

from math import ceil, floor
from operator import itemgetter
from typing import Literal, NamedTuple

from thread_replay.api.comparisons import ReplayComparison
from thread_replay.api.verdicts import ModelTotals, Recommendation, ReviewAudit, margin_in_words, times
from thread_replay.records.plans import RecentSpend
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted


class Tile(NamedTuple):
    label: str
    value: str
    note: str
    tone: Literal["good", "warn", "bad", "plain"] = "plain"


def tiles(comparison: ReplayComparison, recent: RecentSpend | None) -> list[Tile]:
    """The three tiles under the answer: the saving, how sure it is, and what it holds for."""
    advice = comparison.recommendation
    assert advice
    best = next((each for each in comparison.models if each.label == (advice.label or advice.leader)), None)
    return [_saving(advice, best or _cheapest(comparison)), _sureness(advice, best), _scope(comparison, recent)]


def remedy_label(advice: Recommendation) -> str | None:
    """The words on the button that takes the recommendation's remedy."""
    if advice.remedy is None:
        return None
    value = advice.remedy.value
    return {
        "commits": "Add commits",
        "decide": "Go on with more turns",
        "extend": f"Add {counted(advice.to_settle.threads, 'task')}" if advice.to_settle else "Add threads",
        "margin": f"Accept a margin of {float(value):.0%}" if advice.remedy.argument == "margin" and value else None,
        "models": "Add a model",
        "retry": "Retry what did not finish",
        "reviewer": f"Let {value} review" if value else "Choose a reviewer",
        "strategy": "Make the runs that were left out",
    }.get(advice.remedy.argument)


def _cheapest(comparison: ReplayComparison) -> ModelTotals | None:
    """The model with the lowest cost ratio. That is known even where none leads, as when the judge is not trusted."""
    ratios = [(each.cost_ratio.value, each) for each in comparison.models if each.cost_ratio]
    return min(ratios, key=itemgetter(0))[1] if ratios else None


def _saving(advice: Recommendation, best: ModelTotals | None) -> Tile:
    if saving := advice.saving:
        share = f"{'At least ' if saving.at_least else ''}{floor(round(100 * saving.share, 6))}%"
        least, most = floor(round(100 * saving.low, 6)), ceil(round(100 * saving.high, 6))
        note = "of allowance" if saving.subscription else "of the cost"
        note += f" ({least}% to {most}%)" if most - least > 1 else ""
        if saving.monthly_usd is not None:
            note += f", worth {'at least' if saving.at_least else 'about'} {dollars(saving.monthly_usd)} a month"
        return Tile("Saving", share, f"{note}.", "good")
    ratio = best and best.cost_ratio
    note = f"{best.label} typically costs {times(ratio.value)} the original." if best and ratio else ""
    value = {"switch": "None shown", "keep": "None", "undecided": "Not known yet"}[advice.action]
    return Tile("Saving", value, note or "No finished run has an earlier cost to set it against.")


def _sureness(advice: Recommendation, best: ModelTotals | None) -> Tile:
    if best is None or best.quality is None:
        return Tile("How sure", "No evidence", "No result that counts has been judged.", "warn")
    tasks = counted(best.wins + best.ties + best.losses, "task")
    record = f"won {best.wins}, tied {best.ties} and lost {best.losses}"
    if advice.action == "undecided":
        return Tile("How sure", "Not sure", f"On {tasks}, {best.label} {record}.", "warn")
    if advice.code != "good_enough" or best.loss_bound is None:
        return Tile("How sure", tasks.capitalize(), f"{best.label} {record}.")
    if not best.loss_bound:
        return Tile("How sure", "No worse", "in quality, with 95% confidence.", "good")
    note = f"in quality, with 95% confidence: that is {margin_in_words(best.loss_bound)}."
    return Tile("How sure", f"At most {ceil(round(100 * best.loss_bound, 6))}% worse", note, "good")


def _scope(comparison: ReplayComparison, recent: RecentSpend | None) -> Tile:
    assert comparison.recommendation
    if not any(each.done or each.failed for each in comparison.models):
        value = "Nothing yet"
    elif recent and recent.total_usd:
        value = f"{recent.alike_usd / recent.total_usd:.0%} of your spend"
    else:
        value = "These tasks only"
    return Tile("Holds for", value, comparison.recommendation.scope)


def judge(audit: ReviewAudit) -> Tile:
    """The tile that says whether the reviewer can be believed."""
    parts = []
    if audit.planted:
        parts.append(f"right on {audit.planted_right} of {audit.planted} pairs with a known answer")
    if audit.order_agreement is not None:
        parts.append(f"{audit.order_agreement:.0%} consistent when the order is swapped")
    note = f"It was {', and '.join(parts)}." if parts else "It has judged no pair with a known answer."
    if audit.votes:
        note += f" It agreed with {audit.votes_agreed} of your {counted(audit.votes, 'vote')}."
    if audit.trusted is None:
        return Tile("The judge", "Not checked", note, "warn")
    if not audit.trusted:
        return Tile("The judge", "Not trusted", note, "bad")
    return Tile("The judge", "Trusted", note, "good")
