"""What a switch would save: as a share of the replayed tasks' cost, and in a month of the person's own work."""

from collections.abc import Sequence
from datetime import timedelta
from math import floor

from thread_replay.api.verdicts import AtLeast, Saving
from thread_replay.history.indexing import Entry
from thread_replay.records.base import now
from thread_replay.records.plans import Plan, RecentSpend
from thread_replay.records.tasks import Task
from thread_replay.records.usage import dollars
from thread_replay.verdict.statistics.figures import grouped

MONTH = timedelta(days=30)
REACH = 2
"""A saving is carried over to threads that cost up to this many times the dearest one replayed."""


def recent_spend(entries: Sequence[Entry], tasks: Sequence[Task]) -> RecentSpend | None:
    """The last 30 days or, where those hold nothing, the 30 days up to the latest thread."""
    replayed = [(task.thread, task.reference) for task in tasks if task.thread and task.reference]
    costs = grouped((thread, reference.cost_usd) for thread, reference in replayed)
    dated = [(entry.started_at, entry.cost_usd, entry) for entry in entries if entry.started_at and entry.cost_usd]
    if not (costs and dated):
        return None
    latest = max(started for started, _, _ in dated)
    until = now() if latest > now() - MONTH else latest
    recent = [(usd, entry) for started, usd, entry in dated if started > until - MONTH]
    models = {model for _, reference in replayed for model in reference.tokens}
    largest = REACH * max(map(sum, costs.values()))
    alike = [(usd, entry) for usd, entry in recent if usd <= largest and models.intersection(entry.models)]
    return RecentSpend(
        until=until.date(),
        total_usd=sum(usd for usd, _ in recent),
        alike_usd=sum(usd for usd, _ in alike),
        lower_bound=any(entry.cost_basis == "lower_bound" for _, entry in alike),
    )


def saving_of(costs: AtLeast, plan: Plan, label: str, *, at_least: bool) -> Saving | None:
    """None where nothing is saved. `costs` are of the same tasks, before and after the switch."""
    if costs.replay_usd >= costs.historical_usd:
        return None
    share, recent = 1 - costs.replay_usd / costs.historical_usd, plan.recent_spend
    agent = next(spec.contender.model.agent for spec in plan.work if spec.contender and spec.contender.label == label)
    subscription = any(account.agent == agent and account.login == "subscription" for account in plan.accounts)
    amount = f"{'at least' if at_least else 'about'} {floor(round(100 * share, 6))}%"
    summary = (
        f"On these tasks it uses {amount} less allowance, going by API prices."
        if subscription
        else f"On these tasks it saves {amount} of the cost."
    )
    monthly = share * recent.alike_usd if recent and recent.alike_usd else None
    if recent and monthly:
        summary += f" {_monthly(monthly, recent, at_least, subscription)}"
    else:
        summary += " The monthly saving is unknown, since the batch holds no recent spend on threads like these."
    return Saving(
        share=round(share, 4),
        monthly_usd=monthly and round(monthly, 4),
        at_least=at_least,
        covers=round(recent.alike_usd / recent.total_usd, 4) if recent else None,
        subscription=subscription,
        summary=summary,
    )


def _monthly(usd: float, recent: RecentSpend, at_least: bool, subscription: bool) -> str:
    amount = f"{'at least' if at_least or recent.lower_bound else 'about'} {dollars(usd)} a month"
    worth = (
        f"That allowance is worth {amount}, though your bill stays the same" if subscription else f"That is {amount}"
    )
    text = f"{worth}, going by your threads of the 30 days to {recent.until}."
    if recent.alike_usd < 0.99 * recent.total_usd:
        text += (
            f" It covers threads like these, which were {dollars(recent.alike_usd)} of {dollars(recent.total_usd)}:"
            " nothing is claimed for much longer ones, or for those on other models."
        )
    return text
