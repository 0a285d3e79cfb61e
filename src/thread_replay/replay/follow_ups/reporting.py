"""What a comparison says of follow-ups."""

from collections.abc import Iterator, Sequence

from thread_replay.planning.planner import counted
from thread_replay.records.follow_ups import SentPrompt
from thread_replay.records.notices import Notice
from thread_replay.records.tasks import Task
from thread_replay.scoring.outcomes import Outcome
from thread_replay.storage.batch import Batch


def simulator_usd(batch: Batch) -> float | None:
    """None where there is no simulated user, or where it reported nothing of what it cost."""
    if not any(spec.simulator for spec in batch.plan.runs):
        return None
    spends = [run.simulator.spend for run in batch.runs.values() if run.simulator]
    reported = sum(spend.reported_usd for spend in spends)
    return None if not reported and any(spend.assumed_usd for spend in spends) else reported


def prompts_of(outcome: Outcome) -> list[SentPrompt]:
    """Without a simulated user, only where a finished run was sent something other than what was typed."""
    prompts = outcome.task.prompts
    if outcome.run.prompts or outcome.run.state != "done" or not any(prompt.typed for prompt in prompts):
        return outcome.run.prompts
    return [SentPrompt(original=prompt.original, sent=prompt.text) for prompt in prompts]


def as_far_as_run(task: Task, found: Sequence[Outcome]) -> Task:
    """Where all of a task's runs ended early at one turn, the task up to there."""
    ends = {each.run.ended_after for each in found}
    return task.up_to(ends.pop() if len(ends) == 1 else None)


def follow_up_caveats(batch: Batch, found: Sequence[Outcome]) -> Iterator[Notice]:
    if kept_out := sum(task.is_kept_out for task in batch.plan.tasks):
        text = f"Kept out of the verdict and its figures, as no replay could be fair: {counted(kept_out, 'task')}."
        yield Notice(code="kept_out", text=text)
    if early := sum(each.run.ended_after is not None for each in found):
        yield Notice(
            code="ended_early",
            text=f"{counted(early, 'run')} ended before a follow-up whose intent could not be carried over. Each is "
            "set against the reference and cost up to there, so it may have had less to do than another model's run.",
        )
    if unpriced := sum(bool(each.run.simulator and each.run.simulator.spend.assumed_usd) for each in found):
        text = f"The simulated user's cost is not fully known for {counted(unpriced, 'run')}."
        yield Notice(code="simulator_cost_unknown", text=text, rank="minor")
