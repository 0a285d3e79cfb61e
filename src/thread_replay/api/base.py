"""An operation is described once, and becomes a controller route, a CLI verb and, where it has a name, an MCP tool."""

from dataclasses import dataclass
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field

from thread_replay.records.base import Record

BatchId = Annotated[str | None, Field(description="A batch id, or a unique prefix. Default: the latest batch.")]
CapUsd = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Request(Record):
    model_config = ConfigDict(extra="forbid")


class Result(Record):
    next_step: str = ""
    omitted: list[str] = Field(default_factory=list, description="What was cut to keep a tool's reply short.")


Q = TypeVar("Q", bound=Request)
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Operation(Generic[Q, R]):
    name: str
    request: type[Q]
    result: type[R]
    description: str
    tool: str | None = None
    effect: Literal["reads", "harmless", "needs_approval"] = "reads"
    page_size: int | None = None
    """The `limit` of a tool call that gives none, and the most it may give."""
    paged: str | None = None
    """The list of the result that a cursor pages through."""
