"""A team's results. Workers are not rivals, so there is no verdict."""

from thread_replay.api.comparisons import CompareRequest, Comparison, RunResult
from thread_replay.storage.batch import Batch
from thread_replay.team.view import next_step, view


async def compare(batch: Batch, request: CompareRequest) -> Comparison:
    team = view(batch)
    runs = [spec.id for spec, _ in batch.each(task=batch.find_task(request.task))] if request.task else []
    step = next_step(team, ended=batch.ended)
    return Comparison(
        batch=batch.id,
        state=batch.record.state,
        team=team,
        runs=[_result(batch, run) for run in runs],
        next_step=step if runs else f"{step} Give a worker's name as `task` for its cost, files and patch.",
    )


def _result(batch: Batch, run_id: str) -> RunResult:
    spec, run = batch.specs[run_id], batch.runs[run_id]
    assert spec.model
    return RunResult(
        **run.model_dump(include={"id", "state", "error", "files", "notes", "reply"}),
        model=spec.model.model,
        effort=spec.model.effort,
        task=spec.task,
        repeat=1,
        control=False,
        cost_usd=run.spend.known_usd,
        seconds=run.agent_seconds,
        patch_path=batch.patch_path(run_id),
        verdict_basis="A team's workers are not compared.",
    )
