"""What an agent did during a turn, as far as its transcript tells. Paths are absolute, as recorded."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import zstandard

_COMMITTED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] (.*)$", re.MULTILINE)
_WRITES_FILES = re.compile(  # each branch begins with a plain letter, which lets the search skip most of the text
    rb"Begin Patch|sed -i|perl -\w*i|git (?:apply|mv|rm) |write(?:_text\(|File)"
    rb"|cat >>?%(file)b|tee (?:-a)?%(file)b|EOF\W{0,2} >>?%(file)b"
    % {b"file": rb""" ?(?![\\"' ]*/(?:tmp|dev|private|var)/)[\w/.\\"'$]"""}
)


class _Packed:
    """A text field that is held compressed when it is long. Such texts are nearly all of a large transcript."""

    SHORT = 500

    def __init__(self, default: str | None) -> None:
        self._default = default
        self._latest = "", b""
        """The text that was read last, and its compressed form, which a copy of its holder then shares."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"_{name}"

    def __get__(self, holder: object, owner: type) -> str | None:
        held = getattr(holder, self._name, self._default)
        if not isinstance(held, bytes):
            return held
        text, latest = self._latest
        if held is not latest:
            text = zstandard.decompress(held).decode(errors="surrogatepass")
            self._latest = text, held
        return text

    def __set__(self, holder: object, text: str | None) -> None:
        latest_text, held = self._latest
        if text and len(text) > self.SHORT and text != latest_text:
            compressed = zstandard.compress(text.encode(errors="surrogatepass"), 1)
            held = bytes(memoryview(compressed))  # the copy frees the room that was not needed
        setattr(holder, self._name, held if text and len(text) > self.SHORT else text)


def packed(default: str | None = "") -> Any:
    """Declare a dataclass's text field that reads and writes as usual, but is held compressed when it is long."""
    return _Packed(default)


@dataclass(frozen=True, slots=True)
class Replacement:
    old: str
    new: str
    everywhere: bool = False
    line: int | None = None
    """For a patch's hunk, the line where `old` begins, or 0 if the patch does not say. None for any other edit."""


@dataclass
class Edit:
    """A change made with an editing tool. With no `after`, `replacements` or `deleted`, its content was lost."""

    at: datetime | None
    path: str
    before: str | None = packed(None)
    after: str | None = packed(None)
    replacements: list[Replacement] = field(default_factory=list)
    created: bool = False
    """The file is known not to have existed."""
    deleted: bool = False
    moved_to: str | None = None


@dataclass
class Read:
    at: datetime | None
    path: str
    text: str = packed()
    whole: bool = False


@dataclass
class Command:
    at: datetime | None
    text: str
    cwd: str | None = None
    began_at: datetime | None = None
    succeeded: bool = True
    commits: dict[str, str] = field(default_factory=dict)
    """The subject of each commit that it printed, by short hash."""
    output: str = packed()
    """What it printed, also later in the turn if it ran in the background. The agent may have cut it short."""
    output_is_exact: bool = True
    """Otherwise it is what a script printed, which may be reworded, or come from other commands too."""


@dataclass
class Use:
    """A step other than reading, editing or a command, which a replay cannot repeat by itself.

    `supplied` is what the person gave the agent beside their words, such as a file from outside the repository.
    `unread` is a command or edit that the transcript does not spell out. `plan` is a plan that it put up for approval.
    `lost_edits` is a subagent that edited files, and whose transcript is gone.
    """

    at: datetime | None
    kind: Literal["skill", "mcp", "web", "question", "subagent", "lost_edits", "supplied", "unread", "plan"]
    name: str = ""
    subject: str = ""
    """The address of a page, the words of a search, or the arguments of an MCP call."""
    output: str = packed()
    """What came back or was supplied, a question with its answer, a plan, or a skill's instructions, if recorded."""
    tool: str = ""
    """An MCP tool's own name. Its server's is `name`."""


Action = Edit | Read | Command | Use


def writes_files(call: bytes) -> bool:
    """Return whether a command that is still JSON uses one of the usual ways to edit a file from a shell."""
    return bool(_WRITES_FILES.search(call))


def commits_in(command: str, output: str) -> dict[str, str]:
    """Return the commits that a git command's `output` announces, by short hash."""
    return dict(_COMMITTED.findall(output)) if "git" in command else {}


def hunks(diff: str) -> list[Replacement]:
    """Each hunk of a diff that a transcript shows, as a replacement.

    The unidiff library would refuse these: apply_patch gives no line numbers, and Codex adds notes after a diff.
    """
    found = []
    for hunk in re.split(r"^(?=@@)", diff, flags=re.MULTILINE):
        lines = hunk.replace("\r\n", "\n").rstrip("\n").split("\n")
        if lines[0].startswith("--- "):
            continue
        header = re.match(r"@@ -(\d{1,9})(,0)?", lines[0])
        old, new = _side(lines, "-"), _side(lines, "+")
        if old != new:
            found.append(Replacement(old, new, line=int(header[1]) + bool(header[2]) if header else 0))
    return found


def _side(lines: list[str], sign: str) -> str:
    kept = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line[:1] in (sign, " ", ""):
            kept.append(line[1:] if following.startswith("\\") else line[1:] + "\n")
    return "".join(kept)
