"""The user's corrections to what was worked out from a thread."""

from pydantic import ConfigDict, Field

from thread_replay.records.base import Record


class Override(Record):
    model_config = ConfigDict(extra="forbid")

    repo: str | None = Field(None, description="Where the repository is now.")
    baseline: str | None = Field(None, description='The commit to start from, or "empty" for an empty folder.')
    end_commit: str | None = Field(None, description="The commit that holds the historical result.")
    include: list[str] | None = Field(None, description="Untracked files to copy from the checkout.")
    prompts: list[str] | None = Field(None, description="Send these instead of the thread's own.")
    test: str | None = Field(None, description='The test command, or "none".')
