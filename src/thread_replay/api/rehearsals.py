"""Trying a preview's tasks without a model."""

from typing import Literal

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchState


class RehearseRequest(Request):
    key: str = Field(description="The key of a preview. It can still be started afterwards.")


class Rehearsing(Result):
    batch: str
    state: BatchState


class Rehearsed(Record):
    task: str
    works: bool = Field(description="Its workspace can be prepared, git works there, and its tests can tell anything.")
    tests: Literal["passed", "failed"] | None = Field(None, description="On the baseline.")
    problem: str | None = None
    remedy: str | None = None


REHEARSE = Operation(
    "rehearse",
    RehearseRequest,
    Rehearsing,
    "Try a preview's tasks for free, with no model: prepare each workspace, and run git and the tests in the sandbox. "
    "This runs the setup command and installs dependencies. Follow it with status, and read it with compare.",
    tool="setup_replay_rehearse",
    effect="needs_approval",
)
