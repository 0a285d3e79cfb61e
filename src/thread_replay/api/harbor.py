"""Running a batch's tasks on Harbor, and bringing the trials back."""

from pathlib import Path

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result
from thread_replay.records.base import Record
from thread_replay.records.runs import BatchState, RunState


class HarborFolder(Record):
    """What an export for Harbor holds."""

    tasks: int
    trials: int
    estimate_usd: float = Field(description="For the models alone. No cap holds it.")
    budgets_usd: dict[str, float] = Field(description="By contender: what its agent may spend on one turn.")
    left_out: list[str] = Field(description="Files that look like secrets, are kept encrypted, or are not in git.")
    masked: list[str] = Field(description="Files in which something that looks like a secret was masked.")
    caveats: list[str]
    command: str
    job_folder: Path = Field(description="What to import once the command has run.")


class ImportRequest(Request):
    job_folder: str = Field(min_length=1, description="The folder of one Harbor job, which holds its trials.")


class Imported(Result):
    batch: str
    state: BatchState
    already_imported: bool
    counts: dict[RunState, int] = Field(description="The job's trials. Those that it has not finished are skipped.")
    imported_usd: float | None = Field(description="What the trials of known cost came to. No cap is charged with it.")
    unpriced_trials: int = Field(description="Those whose cost is unknown, or known only in part.")


IMPORT = Operation(
    "import",
    ImportRequest,
    Imported,
    "Make a batch from the trials of a Harbor job, whose tasks came from `export --format harbor`.",
    effect="harmless",
)
