"""Starting, watching and stopping batches of any kind."""

from pydantic import Field

from thread_replay.api.base import BatchId, CapUsd, Operation, Request, Result
from thread_replay.api.team import TeamView
from thread_replay.errors import FailureKind
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchRecord, BatchState, RunState

LONGEST_WAIT = 45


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
    title: str
    state: BatchState
    spent_usd: float
    reported_usd: float
    assumed_usd: float
    cap_usd: float
    counts: dict[RunState, int]
    review_counts: dict[RunState, int]
    unpriced_runs: int
    problems: list[str]
    also_running: list[str] = Field(default_factory=list, description="Other batches that are still spending.")
    controller_pid: int
    next_cursor: str | None
    task_titles: dict[str, str]
    team: TeamView | None = None
    runs: list[RunRow]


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
