"""What an agent did during a turn, as far as its transcript tells. Paths are absolute, as recorded."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

_COMMITTED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] (.*)$", re.MULTILINE)
WRITES_FILES = re.compile(
    rb"\*\*\* Begin Patch|sed -i|perl -\w*i|git (?:apply|mv|rm) |write_text\(|writeFile"
    rb"|(?:cat >>?|tee(?: -a)?|EOF\W{0,2} >>?) ?(?![\\\"' ]*/(?:tmp|dev|private|var)/)[\w/.\\\"'$]"
)
"""Finds, in a command that is still JSON, the usual ways to edit a file from a shell."""


@dataclass(frozen=True, slots=True)
class Replacement:
    old: str
    new: str
    everywhere: bool = False
    line: int | None = None
    """For a patch's hunk, the line where `old` begins, or 0 if the patch does not say. None for any other edit."""


@dataclass(slots=True)
class Edit:
    """A change made with an editing tool. With no `after`, `replacements` or `deleted`, its content was lost."""

    at: datetime | None
    path: str
    before: str | None = None
    after: str | None = None
    replacements: list[Replacement] = field(default_factory=list)
    created: bool = False
    """The file is known not to have existed."""
    deleted: bool = False
    moved_to: str | None = None


@dataclass(slots=True)
class Read:
    at: datetime | None
    path: str
    text: str
    whole: bool


@dataclass(slots=True)
class Command:
    at: datetime | None
    text: str
    cwd: str | None = None
    began_at: datetime | None = None
    succeeded: bool = True
    commits: dict[str, str] = field(default_factory=dict)
    """The subject of each commit that it printed, by short hash."""
    output: str = ""
    """What it printed. The agent may have cut it short."""
    output_is_exact: bool = True
    """Otherwise it is what a script printed, which may be reworded, or come from other commands too."""


@dataclass(slots=True)
class Use:
    """Something that a replay cannot repeat.

    `supplied` is what the person gave the agent beside their words, such as a file from outside the repository.
    `unread` is a command or edit that the transcript does not spell out. `plan` is a plan that it put up for approval.
    """

    at: datetime | None
    kind: Literal["skill", "mcp", "web", "question", "subagent", "supplied", "unread", "plan"]
    name: str = ""
    subject: str = ""
    """The address of a page, or the arguments of an MCP call."""
    output: str = ""
    """What came back, or a skill's instructions, where the transcript has that."""


Action = Edit | Read | Command | Use


def commits_in(command: str, output: str) -> dict[str, str]:
    """The commits that `output` announces, by short hash. A command without git in it only printed such lines."""
    return dict(_COMMITTED.findall(output)) if "git" in command else {}
