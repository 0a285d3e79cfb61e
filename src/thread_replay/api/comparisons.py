"""Reading a batch's results."""

from pathlib import Path

from pydantic import Field

from thread_replay.api.base import BatchId, Operation, Request, Result
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchState, RunState
from thread_replay.records.tasks import Reference


class CompareRequest(Request):
    batch: BatchId = None
    task: str | None = Field(None, description="Show this task's runs instead of the totals.")


class AtLeast(Record):
    """Pairs whose historical cost is only a lower bound."""

    paired: int
    historical_usd: float
    replay_usd: float


class ModelTotals(Record):
    model: str
    effort: str
    planned: int
    done: int
    paired: int
    historical_usd: float | None
    replay_usd: float | None
    at_least: AtLeast | None
    excluded: dict[str, int]


class TaskSummary(Record):
    id: str
    title: str
    caveats: list[str]


class RunResult(Record):
    id: str
    model: str
    effort: str
    state: RunState
    error: str | None
    cost_usd: float | None
    seconds: float | None
    files: list[str]
    patch_path: Path | None
    reply: str | None


class Comparison(Result):
    batch: str
    state: BatchState
    models: list[ModelTotals] = Field(default_factory=list)
    tasks: list[TaskSummary] = Field(default_factory=list)
    reference: Reference | None = None
    runs: list[RunResult] = Field(default_factory=list)


COMPARE = Operation(
    "compare",
    CompareRequest,
    Comparison,
    "Compare a batch's results, in total or for one task. Finished runs can be read while others go on.",
    tool="setup_replay_compare",
)
