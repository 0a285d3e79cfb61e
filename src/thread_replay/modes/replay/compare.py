"""Set replays beside what happened historically."""

from collections import Counter

from thread_replay.api.comparisons import AtLeast, CompareRequest, Comparison, ModelTotals, RunResult, TaskSummary
from thread_replay.engine.batch import Batch
from thread_replay.records.models import ModelChoice
from thread_replay.records.runs import Run
from thread_replay.records.tasks import Reference


async def compare(batch: Batch, request: CompareRequest) -> Comparison:
    task = batch.find_task(request.task) if request.task else None
    tasks = [TaskSummary(id=t.id, title=t.title, caveats=t.caveats) for t in batch.plan.tasks if task in (None, t.id)]
    comparison = Comparison(batch=batch.id, state=batch.record.state, tasks=tasks)
    if task:
        comparison.reference = batch.tasks[task].reference
        comparison.runs = [_result(batch, spec.model, run) for spec, run in batch.each(task=task) if spec.model]
        comparison.next_step = "Read a patch_path to see a result."
    else:
        models = {spec.model.label: spec.model for spec in batch.plan.work if spec.model}
        comparison.models = [_totals(batch, model) for model in models.values()]
        comparison.next_step = "Report the totals with their coverage. Give `task` to see one task's patches."
    return comparison


def _result(batch: Batch, model: ModelChoice, run: Run) -> RunResult:
    return RunResult(
        id=run.id,
        model=model.model,
        effort=model.effort,
        state=run.state,
        error=run.error,
        cost_usd=run.spend.known_usd,
        seconds=run.agent_seconds,
        files=run.files,
        patch_path=batch.patch_path(run.id),
        reply=run.reply,
    )


def _totals(batch: Batch, model: ModelChoice) -> ModelTotals:
    runs = [(run, batch.tasks[spec.task].reference) for spec, run in batch.each(role="work") if spec.model == model]
    exact: list[tuple[float, float]] = []
    bounded: list[tuple[float, float]] = []
    excluded: Counter[str] = Counter()
    for run, reference in runs:
        reason = _exclusion(run, reference)
        if reason:
            excluded[reason] += 1
        if reason in (None, "historical_lower_bound") and reference:
            (bounded if reason else exact).append((reference.cost_usd or 0, run.spend.reported_usd))
    at_least = AtLeast(
        paired=len(bounded), historical_usd=sum(old for old, _ in bounded), replay_usd=sum(new for _, new in bounded)
    )
    return ModelTotals(
        model=model.model,
        effort=model.effort,
        planned=len(runs),
        done=sum(run.state == "done" for run, _ in runs),
        paired=len(exact),
        historical_usd=sum(old for old, _ in exact) if exact else None,
        replay_usd=sum(new for _, new in exact) if exact else None,
        at_least=at_least if bounded else None,
        excluded=dict(excluded),
    )


def _exclusion(run: Run, reference: Reference | None) -> str | None:
    """Why a run is left out of the two sums, which must cover the same tasks."""
    if run.state != "done":
        return run.state
    if run.spend.known_usd is None:
        return "replay_cost_unknown"
    if reference is None or reference.cost_usd is None:
        return "historical_cost_unknown"
    return {"shared": "historical_cost_shared", "lower_bound": "historical_lower_bound"}.get(reference.cost_basis)
