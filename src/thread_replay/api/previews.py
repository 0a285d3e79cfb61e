"""Pricing a request before anything runs."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, JsonValue

from thread_replay.api.base import CapUsd, Operation, Request, Result
from thread_replay.records.base import Record
from thread_replay.records.notices import Notice
from thread_replay.records.overrides import Override
from thread_replay.records.plans import FollowUpAdvice, Strategy
from thread_replay.records.tasks import CaveatGroup, FollowUps, Readiness


class PlanRequest(Request):
    """What every mode's preview takes."""

    cap_usd: CapUsd | None = Field(None, description="The most the batch may spend. Default: twice the estimate.")
    again: bool = Field(
        False, description="Pay for the same work once more, although a batch is doing it or has done it."
    )


class VariantRequest(Request):
    instructions: str | None = Field(
        None, description='A file, "current" (today\'s AGENTS.md or CLAUDE.md) or "none". Default: the baseline\'s.'
    )
    skills: list[str] = Field(default_factory=list, description="Folders that hold a SKILL.md.")
    mcp_servers: list[str] = Field(default_factory=list, description="Names in the user's agent config.")


VariantName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]


class ReplayRequest(PlanRequest):
    decide: bool = Field(
        False,
        description="Find the cheapest model that is good enough, in place of a source of tasks. It draws turns from "
        "the history, picks `models` if none are given, and stops once it knows.",
    )
    since: str | None = Field(None, description="What `decide` looks at: a date, or an age such as 60d. Default: 30d.")
    threads: list[str] = Field(default_factory=list, description="Thread ids, or unique prefixes.")
    turns: list[str] = Field(
        default_factory=list, description="Single turns to replay, instead of threads. Each is THREAD:N, from 1."
    )
    models: list[str] = Field(default_factory=list, description="Each is NAME[@EFFORT][+VARIANT].")
    variants: dict[VariantName, VariantRequest] = Field(
        default_factory=dict, description="By name, changes to what the agent is given, to compare on one model."
    )
    prompt: str | None = Field(None, description="New work to send to every model, instead of past threads.")
    commits: list[str] = Field(default_factory=list, description="Commits or ranges to redo, instead of threads.")
    retry: str | None = Field(None, description="A batch whose unfinished runs and reviews to make again.")
    extend: str | None = Field(
        None,
        description="An ended batch to build on, paying only for what is new. `models`, `threads` and `turns` are "
        "added to it; `reviewer`, `test` and `margin` replace its own.",
    )
    repo: str | None = Field(
        None, description="The repository of `prompt` or `commits` (default: the current one), or to `decide` on."
    )
    base: str | None = Field(None, description="The branch or commit that `prompt` starts from. Default: HEAD.")
    include_uncommitted: bool = Field(False, description="Start `prompt` with the checkout's uncommitted changes.")
    repeats: int = Field(1, ge=1, le=100, description="How often to run each task on each model.")
    reviewer: str | None = Field(None, description='The model that reviews results blind, or "none".')
    test: str | None = Field(None, description='The test command, or "none". Default: the project\'s own.')
    margin: float | None = Field(None, gt=0, le=1, description="The quality loss you would accept, from 0 to 1.")
    follow_ups: FollowUps | None = Field(
        None,
        description="verbatim (default) sends every prompt as typed; first only the opening request; adapted has a "
        "simulated user send, reword or skip each follow-up.",
    )
    simulator: str | None = Field(None, description="The simulated user's model. Default: the cheapest of `models`.")
    strategy: Strategy | None = Field(
        None, description="all (the default), or cheapest_first: a dearer model runs only if the cheaper ones fail."
    )
    split_after: list[int] = Field(default_factory=list, description="Split one thread after these turns, from 1.")
    overrides: dict[str, Override] = Field(default_factory=dict, description="Corrections, by thread, turn or commit.")
    skip_blocked: bool = Field(False, description="Leave out blocked tasks instead of refusing, and unfit ones too.")
    network: bool = Field(False, description="Let agents and tests use the network. They could find the answer there.")


class TaskRow(Record):
    id: str
    title: str
    thread: str | None
    turn: int | None
    repo: Path | None
    commit: str | None = Field(description="Where it starts.")
    readiness: Readiness
    fit_for_verdict: bool
    caveats: list[str]
    setup: str | None
    setup_inferred: bool = Field(
        False, description="It installs the dependencies once, under the seal, with the network."
    )
    included_files: list[str]
    network: bool
    test: str | None
    run_minutes: float | None = Field(None, description="The time limit of each of its runs.")


class PlannedRun(Record):
    task: str
    label: str
    model: str
    effort: str
    variant: str | None = None
    estimate_usd: float
    basis: str


class Provider(Record):
    provider: str
    login: str
    allowance_left: float | None = Field(description="The share of a subscription's allowance, from 0 to 1.")
    allowance_share: float | None = Field(None, description="The share of the longest window that it will likely use.")
    credits: str | None = Field(None, description="What pays for use beyond the allowance, or in its place.")
    models: list[str]
    receives: str


class Preview(Result):
    key: str
    title: str
    already_running: str | None = Field(description="A running batch of the same work. Null when `again` is set.")
    already_done: str | None = Field(None, description="An ended batch of the same work. Null when `again` is set.")
    runs: int = Field(description="Only the new ones, where an earlier batch is built on.")
    shared: int = Field(description="Runs that serve both sides of a comparison.")
    estimate_usd: float = Field(description="If every run is made, which is the worst case where it stops early.")
    likely_usd: float | None = Field(None, description="Where it stops once it knows.")
    minutes: float | None = Field(None, description="The likely duration.")
    historical_usd: float | None = Field(None, description="What its tasks cost at the time.")
    control: str | None = Field(None, description="What the person uses, where the batch runs it.")
    covers: float | None = Field(None, description="The share of the period's spend that its tasks stand for.")
    review_estimate_usd: float = 0
    simulator_estimate_usd: float = 0
    follow_ups: FollowUpAdvice | None = Field(
        None, description="Where a thread has any: the mode that suits, and prices."
    )
    cap_usd: float
    overshoot: str
    rehearsal_advised: bool = Field(False, description="Nothing has run yet in one of these repositories.")
    concurrency: int
    run_minutes: float = Field(description="The longest time limit of a run.")
    providers: list[Provider]
    rate_bases: list[str]
    caveats: list[str]
    notices: list[Notice] = Field(
        default_factory=list, description="The caveats that are about no one task, as records."
    )
    caveat_groups: list[CaveatGroup] = Field(default_factory=list, description="Those of the tasks, gravest first.")
    summary: list[str] = Field(description="What else to tell the user before they approve.")
    understood: dict[str, JsonValue] = Field(description="The arguments that were recognised.")
    tasks: list[TaskRow]
    skipped: list[TaskRow]
    planned: list[PlannedRun]


PREVIEW = Operation(
    "preview",
    ReplayRequest,
    Preview,
    "Price a replay and get the key that starts it. Calls no model and spends nothing.",
    tool="setup_replay_preview",
    effect="harmless",
)


class Planning(Result):
    doing: str | None


PLANNING = Operation("planning", Request, Planning, "Say what a preview that takes long is doing.")
