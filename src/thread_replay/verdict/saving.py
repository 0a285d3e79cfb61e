"""What a switch would save, and on which of the person's work."""

from math import ceil, floor

from thread_replay.api.verdicts import Saving
from thread_replay.records.plans import RecentSpend
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.verdict.costs import RelativeCost
from thread_replay.verdict.experiment import Experiment


def saving_of(
    cost: RelativeCost, recent: RecentSpend | None, *, lower_bound: bool, subscription: bool
) -> Saving | None:
    """Word a saving, if one is shown. `lower_bound` means that some tasks cost more than history records."""
    if not (cost.saves and cost.ratio):
        return None
    share, low, high = 1 - cost.ratio.value, 1 - cost.ratio.high, 1 - cost.ratio.low
    at_least = lower_bound and cost.basis == "price"
    least, most = floor(round(100 * low, 6)), ceil(round(100 * high, 6))
    amount = f"{'at least' if at_least else 'about'} {floor(round(100 * share, 6))}%"
    effect = f"uses {amount} less allowance" if subscription else f"saves {amount} of the cost"
    basis = {
        "control": f"against a fresh run of what you use on {counted(cost.ratio.tasks, 'task')}",
        "price": "the smaller of its savings against your history and by price alone",
    }[cost.basis]
    sentences = [f"It {effect}{f' ({least}% to {most}%)' if most - least > 1 else ''}, {basis}."]
    monthly = share * recent.monthly_usd if recent and recent.alike_usd else None
    if recent and monthly:
        usd = f"{'at least' if at_least or recent.lower_bound else 'about'} {dollars(monthly)} a month on such work"
        sentences.append(
            f"At API prices that is worth {usd}, though your bill stays the same."
            if subscription
            else f"That is {usd}."
        )
        if subscription and share < 1:
            sentences.append(f"Spent on such work, your allowance would last {1 / (1 - share):.1f} times as long.")
    return Saving(
        share=round(share, 4),
        low=round(low, 4),
        high=round(high, 4),
        basis=cost.basis,
        monthly_usd=monthly and round(monthly, 4),
        at_least=at_least,
        covers=round(recent.share, 4) if recent and recent.share is not None else None,
        subscription=subscription,
        summary=" ".join(sentences),
    )


def scope_of(experiment: Experiment, recent: RecentSpend | None) -> str:
    """A sentence on the work that was measured, and on its share of what the person spends."""
    tasks = {each.task.id: each.task for each in experiment.outcomes if each.run.state == "done" or each.is_lost}
    if not tasks:
        return "No work has been measured."
    if not any(task.thread for task in tasks.values()):
        noun = "commit" if experiment.with_reference else "prompt"
        return f"Measured on {counted(len(tasks), noun)}, and on none of your threads."
    if recent is None:
        return f"Measured on {counted(len(tasks), 'task')} that you picked. Their share of your spend is unknown."
    if recent.sampled:
        work = f"{counted(len(tasks), 'single turn')} drawn at random, not on whole threads. Such editing turns are"
    elif recent.whole_threads:
        work = f"{counted(len(tasks), 'thread')} that you picked. Threads on the same models and not much longer are"
    else:
        work = f"{counted(len(tasks), 'task')} that you picked from within threads, not on whole threads. These are"
    share = recent.share or 0
    spend = f"{dollars(recent.alike_usd)} of {dollars(recent.total_usd)} in the {recent.days} days to {recent.until}"
    return f"Measured on {work} {share:.0%} of your recent spend ({spend}). Nothing is claimed for the rest."
