"""A team: a leader splits one job among worker threads, and merges their work."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from thread_replay.api.base import CapUsd, Operation, Request, Result
from thread_replay.api.previews import PlanRequest, Preview
from thread_replay.records.base import Record, now

LEADER = "leader"
MOST_WORKERS = 16

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
TeamId = Annotated[str | None, Field(description="A batch id, or a unique prefix. Default: your latest team.")]
Delivery = Literal["steered", "woken", "held"]
WorkerState = Literal[
    "not_started",  # it has had no prompt yet: `activity` or `error` says why
    "queued",  # it has more to do, and waits for a slot
    "working",
    "in_command",
    "stalled",  # silent for stall_minutes, outside any command
    "waiting",  # idle until `waiting_on` answers
    "reported",
    "merged",
    "failed",
    "stopped",
    "retired",
]


class Role(Request):
    """One part of the job. A replacement takes over the role, and its name."""

    name: str = Field(description="Up to 40 letters, digits, - and _.")
    brief: Words = Field(description="The scope, complete in itself: the worker sees nothing of your thread.")
    owns: list[str] = Field(description="Files, folders or globs from the repository's root that only it may change.")
    acceptance: list[Words] = Field(default_factory=list, description="What must be true when it is done.")
    verify: Words | None = Field(None, description="The command that checks its own part. Default: the team's.")
    peers: list[str] = Field(default_factory=list, description="The workers it may write to. They may write back.")


class TeamRequest(PlanRequest):
    cap_usd: CapUsd | None = Field(None, description="The most the team may spend. The user must choose it.")
    repo: str | None = Field(None, description="The repository. Default: the current one.")
    base: str | None = Field(None, description="The branch or commit to start from. Default: HEAD.")
    goal: Words | None = Field(None, description="The whole job in a few sentences, which every worker is told.")
    workers: list[Role] = Field(default_factory=list, description="The roster.")
    contracts: list[str] = Field(default_factory=list, description="Shared files that only the leader may change.")
    model: str | None = Field(None, description="NAME or NAME@EFFORT. Default: gpt-5.4, or else Codex's default model.")
    effort: str | None = Field(None, description="The workers' effort. Default: high.")
    verify: str | None = Field(None, description="The command that must pass after each merge. It runs sandboxed.")
    branch: str | None = Field(None, description="The new integration branch. Default: team/BATCH.")
    network: bool = Field(False, description="Let workers and `verify` use the network.")


class SendRequest(Request):
    batch: TeamId = None
    worker: str | None = Field(None, description="A worker's name or run id. A decision may leave it out.")
    message: Words = Field(description="An answer, a correction or rework.")
    decision: bool = Field(False, description="Record it as a decision, and tell every worker, present and future.")


class ReplaceRequest(Request):
    batch: TeamId = None
    worker: str = Field(description="A worker's name or run id.")
    reason: Words | None = Field(None, description="Why, for the record and for the other workers.")
    base: str | None = Field(None, description="The commit to start from. Default: the integration branch.")
    brief: Words | None = Field(None, description="A new scope. Default: the retired worker's.")
    message: Words | None = Field(None, description="What else the new worker should know.")


class MergeRequest(Request):
    batch: TeamId = None
    worker: str = Field(description='A worker\'s name or run id, or "leader" for your changes in the review worktree.')
    message: Words | None = Field(None, description="The message of the merge commit.")


class Message(Record):
    sender: str
    to: str | None = Field(description="None for the whole team.")
    kind: Literal["message", "question", "blocker", "decision", "notice"]
    text: str
    at: datetime = Field(default_factory=now)


class Merge(Record):
    worker: str
    merged: bool = False
    error: str | None = Field(None, description="Why the branch was left as it was.")
    commit: str | None = Field(None, description="The integration branch's new tip.")
    conflicts: list[str] = Field(default_factory=list)
    outside_ownership: list[str] = Field(default_factory=list, description="Changed files that it does not own.")
    verify: Literal["passed", "failed"] | None = Field(None, description="None when it did not run.")
    log_path: Path | None = Field(None, description="All that `verify` printed.")
    note: str | None = Field(None, description="Why the review worktree is behind.")


class WorkerRow(Record):
    name: str
    run: str
    state: WorkerState
    owns: list[str]
    activity: str | None
    active_at: datetime | None
    quiet_seconds: int | None = Field(description="How long a busy worker has been silent.")
    waiting_on: list[str]
    error: str | None
    branch: str
    commit: str | None = Field(description="Its latest work, as of its last pause.")
    report_path: Path | None


class TeamView(Record):
    """All that a leader needs to take up its team again."""

    leader: str | None = Field(description="The leader's Codex thread.")
    goal: str | None
    repo: Path
    base: str
    branch: str = Field(description="The integration branch, which the first merge creates in `repo`.")
    commit: str = Field(description="Its tip.")
    verify: str | None
    contracts: list[str]
    review_path: Path | None = Field(description="The leader's worktree of the integration branch.")
    branches_path: Path = Field(description="The git repository that holds the workers' branches.")
    record_path: Path = Field(description="Every brief, message and merge, in full.")
    workers: list[WorkerRow]
    blockers: list[Message] = Field(description="Blockers, questions and messages that the leader has yet to answer.")
    decisions: list[Message] = Field(description="Latest first.")
    merging: str | None = Field(description="The worker whose merge is under way.")
    last_merge: Merge | None
    unmerged: list[str] = Field(description="Branches with work that the integration branch lacks.")
    stop_reason: str | None


class Sent(Result):
    batch: str
    delivery: dict[str, Delivery] = Field(description="By worker. A held message is read when it next works.")


class Replaced(Result):
    batch: str
    worker: str
    run: str
    base: str
    retired_run: str
    retired_branch: str
    retired_commit: str | None


class Merged(Result, Merge):
    batch: str
    branch: str
    review_path: Path | None
    pending: bool = Field(False, description="The merge goes on in the background. Status will have its outcome.")


TEAM_PREVIEW = Operation(
    "team-preview",
    TeamRequest,
    Preview,
    "Price a team of worker threads that divide one job, and get the key that starts it. Spends nothing.",
    tool="setup_team_preview",
    effect="harmless",
)
TEAM_SEND = Operation(
    "team-send",
    SendRequest,
    Sent,
    "Steer a busy worker, answer or give rework to an idle one, or record a decision. Spends under the team's cap.",
    tool="setup_team_send",
    effect="needs_approval",
)
TEAM_REPLACE = Operation(
    "team-replace",
    ReplaceRequest,
    Replaced,
    "Retire a worker, keeping its work as a commit, and start a fresh one in its role. Spends under the team's cap.",
    tool="setup_team_replace",
    effect="needs_approval",
)
TEAM_MERGE = Operation(
    "team-merge",
    MergeRequest,
    Merged,
    "Merge one worker's branch into the team's integration branch in the user's repository, if it has no conflict and "
    "passes `verify`. The checkout is not touched.",
    tool="setup_team_merge",
    effect="needs_approval",
)
