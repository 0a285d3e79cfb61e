"""Drive the product's rule on simulated people, whose true qualities and costs are known.

`decide` takes all that replaying everything would show. It shows the rule only what the rule has asked for, one step at
a time, and adds up what that cost. tests/support/worlds.py makes such people.
"""

from dataclasses import dataclass
from typing import Any

from thread_replay.verdict import rule
from thread_replay.verdict.costs import Ratio
from thread_replay.verdict.evidence import Candidate, Evidence, Observation


@dataclass(frozen=True)
class Decided:
    model: int | None
    """The model to switch to."""
    usd: float
    ratio: Ratio | None
    """Its cost over today's."""
    runs: list[int]
    control_runs: int


def decide(evidence: Any) -> Decided:
    """Lists in `evidence` are by task, or by model (cheapest first) and then task."""
    tasks, results = len(evidence.thread), [list[Observation]() for _ in evidence.score]
    pairs, controls = min(rule.FIRST_PAIRS, tasks), 0

    def observe(model: int, task: int) -> Observation:
        score = evidence.score[model][task]
        return Observation(
            str(evidence.thread[task]),
            least=score,
            most=score,
            known=evidence.known[task],
            usd=evidence.usd[model][task],
            control_usd=evidence.control_usd[task] if task < controls else None,
            awaits_control=task >= controls,
            historical_usd=evidence.historical_usd[task],
        )

    while True:
        candidates = [Candidate(str(model), seen, tasks - len(seen)) for model, seen in enumerate(results)]
        decision = rule.decide(Evidence(evidence.margin, candidates, evidence.known[:pairs]))
        if decision.step is None:
            break
        if decision.step.control_tasks:
            controls = max(controls, decision.step.control_tasks)
            results = [[observe(model, task) for task in range(len(seen))] for model, seen in enumerate(results)]
        else:
            seen = results[model := int(decision.step.label)]
            seen += [observe(model, task) for task in range(len(seen), min(len(seen) + decision.step.tasks, tasks))]
            pairs = max(pairs, len(seen))

    runs = [len(seen) for seen in results]
    reviews = pairs + sum(sum(reviewed[:count]) for reviewed, count in zip(evidence.reviewed, runs, strict=True))
    work = sum(sum(usd[:count]) for usd, count in zip(evidence.usd, runs, strict=True))
    usd = work + sum(evidence.control_usd[:controls]) + reviews * evidence.review_usd
    if decision.chosen is None:
        return Decided(None, usd, None, runs, controls)
    return Decided(int(decision.chosen), usd, decision.standings[decision.chosen].cost.ratio, runs, controls)
