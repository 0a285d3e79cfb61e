"""Starting, watching and stopping batches of any kind."""

from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from thread_replay.api.base import BatchId, CapUsd, Operation, Request, Result
from thread_replay.api.team import TeamView
from thread_replay.errors import FailureKind
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchRecord, BatchState, RunState

LONGEST_WAIT = 45
_BRIEF = ("batch", "state", "counts", "spent_usd", "reported_usd", "assumed_usd", "cap_usd", "next_step")


class StartRequest(Request):
    key: str = Field(description="The key of a preview.")
    cap_usd: CapUsd = Field(description="The preview's cap, which the user approved.")


class Started(Result):
    batch: str
    state: BatchState
    already_started: bool


class StatusRequest(Request):
    batch: BatchId = None
    wait_seconds: float = Field(0, ge=0, description="Wait up to 45 seconds for a run to end or need attention.")
    brief: bool = Field(
        False,
        description="Give only the state, counts and spend. A wait then ends early only if the batch ends or needs "
        "the user.",
    )
    limit: int | None = Field(None, ge=1, description="Runs per page.")
    cursor: str | None = Field(None, description="The next_cursor of the page before.")


class StopRequest(Request):
    batch: BatchId = None
    run: str | None = Field(None, description="Stop only this run.")
    reason: str | None = Field(None, max_length=500, description="Why, for the record.")
    limit: int | None = Field(None, ge=1, description="Runs to list in the answer.")


class RunRow(Record):
    id: str
    task: str
    label: str
    model: str | None
    effort: str | None
    variant: str | None = None
    state: RunState
    cost_usd: float | None = Field(description="What the agent reported.")
    assumed_usd: float = Field(description="Also charged to the cap, for requests that reported nothing.")
    failure: FailureKind | None
    error: str | None
    activity: str | None


class Status(Result):
    batch: str
    state: BatchState
    spent_usd: float
    reported_usd: float
    assumed_usd: float
    cap_usd: float
    counts: dict[RunState, int]
    # A brief status has none of the fields below.
    title: str = ""
    review_counts: dict[RunState, int] = Field(default_factory=dict)
    unpriced_runs: int | None = None
    problems: list[str] = Field(default_factory=list)
    also_running: list[str] = Field(default_factory=list, description="Other batches that are still spending.")
    controller_pid: int | None = None
    next_cursor: str | None = None
    task_titles: dict[str, str] = Field(default_factory=dict)
    team: TeamView | None = None
    runs: list[RunRow] = Field(default_factory=list)

    @property
    def is_brief(self) -> bool:
        return "runs" not in self.model_fields_set

    def briefly(self) -> "Status":
        return Status(**{name: getattr(self, name) for name in _BRIEF})

    @model_serializer(mode="wrap")
    def _only_what_was_asked(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name in _BRIEF or not self.is_brief}


class LookupRequest(Request):
    key: str


class Lookup(Result):
    batch: str | None


class Batches(Result):
    batches: list[BatchRecord]


START = Operation(
    "start",
    StartRequest,
    Started,
    "Start a previewed batch in the background. This spends money, so get the user's yes to the cap first. "
    "Starting a key again returns its batch.",
    tool="setup_replay_start",
    effect="needs_approval",
)
STATUS = Operation(
    "status",
    StatusRequest,
    Status,
    "Show a batch's progress and spend.",
    tool="setup_replay_status",
    page_size=16,
    paged="runs",
)
STOP = Operation(
    "stop",
    StopRequest,
    Status,
    "Stop one run or the whole batch. Finished results and partial patches are kept.",
    tool="setup_replay_stop",
    effect="harmless",
    page_size=16,
    paged="runs",
)
LOOKUP = Operation("lookup", LookupRequest, Lookup, "Say which batch a key started, if any. Starts nothing.")
BATCHES = Operation("batches", Request, Batches, "List the batches, latest first.")
