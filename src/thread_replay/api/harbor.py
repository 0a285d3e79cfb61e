"""Running a batch's tasks on Harbor, and bringing the trials back."""

from pathlib import Path

from pydantic import Field

from thread_replay.records.base import Record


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
