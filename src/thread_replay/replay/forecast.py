"""What a replay will probably take: money, time, and a subscription's allowance."""

from collections import defaultdict

from thread_replay.engine.scheduler import runs_at_once
from thread_replay.history.indexing import Entry
from thread_replay.history.spending import estimate_allowance
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.replay.design import Options
from thread_replay.verdict.forecasts import LIKELY_CONTROL_RUNS, likely_runs

USUAL_SECONDS = {"work": 240, "tests": 30, "review": 60, "rehearsal": 30}
"""For a run that history says nothing of."""
SET_UP_SECONDS = 10


def likely_usd(plan: Plan) -> float:
    """What a plan that stops early will probably cost, by its own estimates."""
    options, own = Options.of(plan), {spec.id for spec in plan.own_runs}
    labels = {spec.id: spec.contender.label for spec in plan.work if spec.contender}
    usd: defaultdict[str | None, float] = defaultdict(float)  # over all tasks, by contender
    for spec in plan.runs:
        owner = next((labels[run] for run in (spec.id, *spec.after) if run in labels), None)
        usd[owner] += spec.estimate_usd if spec.id in own else 0
    tasks, contenders = len(plan.tasks), [label for label in usd if label and label not in options.usual]
    in_turn = likely_runs(options.margin, max(len(contenders), 1), tasks)
    runs: dict[str | None, float] = dict(zip(contenders, in_turn, strict=False))
    runs |= dict.fromkeys(options.dearer, in_turn[0])
    runs[None] = min(sum(in_turn), tasks)
    return sum(total * runs.get(owner, min(LIKELY_CONTROL_RUNS, tasks)) / tasks for owner, total in usd.items())


def likely_minutes(plan: Plan) -> float:
    """How long a plan will probably take, with runs side by side. A trial takes as long as it did historically."""
    then = {task.id: task.reference.seconds for task in plan.tasks if task.reference}

    def seconds(spec: RunSpec) -> float:
        usual = (then.get(spec.task) if spec.role == "work" else None) or USUAL_SECONDS[spec.role]
        return min(usual, plan.seconds_for(spec)) + SET_UP_SECONDS

    each = list(map(seconds, plan.own_runs))
    return round(max([sum(each) * _likely_share(plan) / max(runs_at_once(plan), 1), *each]) / 60, 1)


def allowance_shares(plan: Plan, entries: list[Entry]) -> dict[str, float]:
    """By agent, the share of its longest allowance window that a plan will likely use, where history tells that."""
    shares = {}
    for account in plan.accounts:
        own = [entry for entry in entries if entry.source == account.agent]
        if account.login == "subscription" and (allowance := estimate_allowance(own)):
            usd = sum(spec.estimate_usd for spec in plan.own_runs if spec.model and spec.model.agent == account.agent)
            shares[account.agent] = round(allowance.share(usd * _likely_share(plan)), 4)
    return shares


def _likely_share(plan: Plan) -> float:
    """The part of a plan's estimate that will probably be spent."""
    likely = plan.briefing.likely_usd
    return likely / plan.estimate_usd if likely and plan.estimate_usd else 1
