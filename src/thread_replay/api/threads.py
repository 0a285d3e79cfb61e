"""Finding past threads, and the models they can be replayed on."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema

from thread_replay.api.base import Operation, Request, Result
from thread_replay.records.agents import SOURCES
from thread_replay.records.base import Record
from thread_replay.records.models import Account
from thread_replay.records.notices import Notice, Rank
from thread_replay.records.overrides import Override
from thread_replay.records.tasks import Baseline, Check, FollowUps, Preparation, Readiness, Reference
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import CostBasis

Source = Annotated[str, GetPydanticSchema(lambda kind, handler: core_schema.literal_schema(list(SOURCES)))]


class ThreadsRequest(Request):
    query: str | None = Field(None, description="Words that must all occur in the title, prompts or repository's name.")
    repo: str | None = Field(None, description="A repository's path or folder name.")
    source: Source | None = Field(None, description=f"One of {', '.join(SOURCES)}.")
    since: str | None = Field(None, description="A date such as 2026-12-01, or an age such as 7d or 12h.")
    max_turns: int | None = Field(None, ge=1, description="Only threads with at most this many prompts.")
    model: str | None = Field(None, description="Only threads that used a model with this in its name.")
    sample: int | None = Field(
        None, ge=1, le=500, description="Draw this many that are fit for a verdict. Only if the user asks for it."
    )
    seed: int = Field(0, description="The same seed and history give the same sample.")
    limit: int = Field(20, ge=1, description="Threads per page.")
    cursor: str | None = Field(None, description="The next_cursor of the page before.")


class ThreadSummary(Record):
    id: str
    source: Source
    title: str
    repo: str | None
    started_at: datetime | None
    turns: int
    cost_usd: float | None
    cost_basis: CostBasis


class Sample(Record):
    seed: int
    threads: list[str] = Field(description="Every id, although the list beside it may be paged.")
    tried: int = Field(description="How many were rewound to find them.")
    spend_share: float | None = Field(description="The estimated share of all recorded spend that is on such threads.")
    summary: str


class Threads(Result):
    total: int
    indexing: bool
    next_cursor: str | None
    threads: list[ThreadSummary]
    sample: Sample | None = None
    searched: list[str]
    problems: list[str]
    notices: list[Notice] = Field(default_factory=list)


class InspectRequest(Request):
    thread: str = Field(description="A thread id, or a unique prefix. THREAD:N is its turn N alone.")
    override: Override | None = Field(None, description="Corrections to try, as in a preview's `overrides`.")
    split_after: list[int] = Field(default_factory=list, description="Also show the chunks of this split.")
    network: bool = Field(False, description="Judge readiness with the network on.")
    follow_ups: FollowUps = Field("verbatim", description="Judge it as a preview with this `follow_ups` would.")


class CheckRow(Record):
    code: str
    level: Literal["ok", "caveat", "blocked"]
    message: str
    remedy: str
    rank: Rank | None = Field(description="Null only where the level is ok.")
    topic: str
    suggested_repo: Path | None = Field(description="Where a missing repository seems to be now.")

    @classmethod
    def of(cls, check: Check) -> "CheckRow":
        rank = None if check.level == "ok" else check.rank
        return cls.model_validate({**dict(check), "message": check.text, "rank": rank})


class Chunk(Record):
    id: str
    title: str
    turns: int
    baseline: Baseline | None
    reference: Reference | None
    readiness: Readiness
    checks: list[CheckRow]


class Inspection(ThreadSummary, Result):
    prompts: list[str]
    tokens: dict[str, Tokens]
    baseline: Baseline | None
    reference: Reference | None
    readiness: Readiness
    checks: list[CheckRow]
    fit_for_verdict: bool
    preparation: Preparation
    original_model: str | None
    suggested_split: list[int] = Field(
        default_factory=list, description="The `split_after` for a thread whose work lies on several commits."
    )
    chunks: list[Chunk] = Field(description="Empty without `split_after`. The other fields are of the whole thread.")


class ModelRow(Record):
    model: str
    agent: str
    efforts: list[str]
    default_effort: str
    priced: bool
    input_usd_per_million: float | None
    output_usd_per_million: float | None


class Models(Result):
    models: list[ModelRow]
    accounts: list[Account]


THREADS = Operation(
    "threads",
    ThreadsRequest,
    Threads,
    "List past Claude Code and Codex threads, latest first.",
    tool="setup_replay_threads",
    page_size=20,
    paged="threads",
)
INSPECT = Operation(
    "inspect",
    InspectRequest,
    Inspection,
    "Show a thread's prompts, start state and historical result, and whether it is ready to replay.",
    tool="setup_replay_inspect",
)
MODELS = Operation(
    "models", Request, Models, "List the models that can be run, with their efforts.", tool="setup_replay_models"
)
