"""A variant: a named change to what an agent is given."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from thread_replay.records.base import Record

LISTED_FILES = 20


class KeptFile(Record):
    """A file as it was previewed, so that a batch can be extended after the file has changed."""

    source: Path
    blob: str = Field(description="Its copy's name among the state folder's blobs.")
    executable: bool = False


class Skill(Record):
    folder: Path
    description: str
    files: list[KeptFile]

    @property
    def name(self) -> str:
        return self.folder.name


class Variant(Record):
    instructions: Literal["baseline", "none", "file", "current"] = "baseline"
    docs: list[KeptFile] = Field(default_factory=list, description="The file, or the checkouts' current ones.")
    searched: list[Path] = Field(default_factory=list, description="The folders that current ones were looked for in.")
    skills: list[Skill] = Field(default_factory=list)
    mcp_servers: list[str] = Field(default_factory=list, description="Names only: a definition may hold secrets.")

    @property
    def files(self) -> list[KeptFile]:
        return [*self.docs, *(file for skill in self.skills for file in skill.files)]

    @property
    def usable(self) -> list[str]:
        """What a run's `uses` counts."""
        return [*(f"skill {skill.name}" for skill in self.skills), *(f"server {name}" for name in self.mcp_servers)]

    def changes(self) -> Iterator[str]:
        """In words, for a preview."""
        if self.instructions == "none":
            yield "gives none of the repository's instructions"
        elif self.docs:
            yield f"sends {', '.join(str(doc.source) for doc in self.docs)} in place of the baseline's instructions"
        for skill in self.skills:
            files = [str(file.source) for file in skill.files]
            more = f" and {len(files) - LISTED_FILES} more" if len(files) > LISTED_FILES else ""
            yield f"sends the skill {skill.name} ({', '.join(files[:LISTED_FILES])}{more})"
        yield from (f"starts the MCP server {name}" for name in self.mcp_servers)
