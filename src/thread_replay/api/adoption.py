"""Making the recommended model the agent's default."""

from pathlib import Path

from pydantic import Field

from thread_replay.api.base import BatchId, Operation, Request, Result


class AdoptRequest(Request):
    batch: BatchId = None
    model: str | None = Field(None, description="One of the batch's models. Default: the recommended one.")
    undo: bool = Field(False, description="Put back the model and effort from before the latest adoption.")
    yes: bool = Field(False, description="Make the change. Without this it is only shown.")


class Adoption(Result):
    path: Path = Field(description="The agent's configuration file.")
    diff: str = Field(description="The lines that change. Empty where the file says this already.")
    written: bool
    backup: Path | None = Field(None, description="The file as it was.")


ADOPT = Operation(
    "adopt",
    AdoptRequest,
    Adoption,
    "Show the change that makes the recommended model your agent's default, and make it when told to.",
    effect="needs_approval",
)
