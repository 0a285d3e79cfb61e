"""The user's corrections to what was worked out from a thread."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from thread_replay.records.base import Record

Text = Annotated[str, Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
"""Not blank, and fit to be a program's argument."""


def as_a_shell_reads_it(command: str | None) -> str | None:
    """Refuse a command that looks right and is not, as one copied from a web page may be."""
    if command and "\xa0" in command:
        raise ValueError("it has a no-break space, which a shell takes for a letter; type its spaces again")
    return command


class Override(Record):
    model_config = ConfigDict(extra="forbid")

    repo: Text | None = Field(None, description="Where the repository is now.")
    baseline: Text | None = Field(None, description='The commit to start from, or "empty" for an empty folder.')
    end_commit: Text | None = Field(None, description="The commit that holds the historical result.")
    include: list[Text] | None = Field(
        None, description="Untracked files to copy, or files to decrypt, as in .gitignore."
    )
    prompts: list[Text] | None = Field(None, min_length=1, description="Send these instead of the thread's own.")
    test: Annotated[Text | None, AfterValidator(as_a_shell_reads_it)] = Field(
        None, description='The test command, or "none".'
    )

    @property
    def starts_empty(self) -> bool:
        return self.baseline == "empty"
