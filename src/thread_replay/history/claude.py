"""Claude Code transcripts: projects/FOLDER/ID.jsonl, with subagents' files beside or below."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from thread_replay.history.lines import moment, part, rows
from thread_replay.history.threads import Edit, Reported, Request, Thread, Turn
from thread_replay.records.usage import Tokens

_NOT_TYPED = ("<local-command-", "<bash-", "<task-notification", "<ide_", "[Request interrupted", "<system-reminder>")
_NULL = Raw(b"null")


class CacheWrites(Struct):
    ephemeral_1h_input_tokens: int = 0


class Usage(Struct):
    input_tokens: int = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    cache_creation: CacheWrites | None = None
    output_tokens: int = 0

    def tokens(self) -> Tokens:
        long = self.cache_creation.ephemeral_1h_input_tokens if self.cache_creation else 0
        short = max((self.cache_creation_input_tokens or 0) - long, 0)
        return Tokens(self.input_tokens, self.cache_read_input_tokens or 0, short, long, self.output_tokens)


class Block(Struct):
    type: str = ""
    text: str = ""


class Message(Struct):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None
    usage: Usage | None = None

    def texts(self) -> list[str]:
        return [self.content] if isinstance(self.content, str) else [b.text for b in self.content if b.type == "text"]


class Context(Struct, rename="camel"):
    git_status: str = ""


class Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = ""
    context: Context | None = None


class ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    long_writes: int = msgspec.field(default=0, name="cacheCreationEphemeral1hInputTokens")

    def tokens(self) -> Tokens:
        short = self.cache_creation_input_tokens - self.long_writes
        return Tokens(self.input_tokens, self.cache_read_input_tokens, short, self.long_writes, self.output_tokens)


class Row(Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    request_id: str | None = None
    message: Message | None = None
    attachment: Raw = _NULL
    tool_use_result: Raw = _NULL
    custom_title: str | None = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")
    model_usage: dict[str, ModelUsage] = {}
    has_unknown_model_cost: bool = False


class ToolResult(Struct, rename="camel"):
    file_path: str | None = None
    original_file: str | None = None
    content: str | None = None
    old_string: str | None = None
    new_string: str = ""
    replace_all: bool = False


_ROW = msgspec.json.Decoder(Row)
_ATTACHMENT = msgspec.json.Decoder(Attachment)
_TOOL_RESULT = msgspec.json.Decoder(ToolResult)


@dataclass
class Session:
    id: str
    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def transcripts(home: Path) -> Iterator[Path]:
    return (home / "projects").rglob("*.jsonl")


def ties(path: Path) -> list[str]:
    """Files that share a tie are read together. A fork begins with the same row as its parent."""
    first = next((row for row in rows(path, _ROW, []) if row.uuid), None)
    return [_session_id(path, first), *([first.uuid] if first and first.uuid else [])]


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    sessions: dict[str, Session] = {}
    for path in sorted(paths, key=_is_subagent):
        found: list[str] = []
        file_rows = list(rows(path, _ROW, found))
        name = _session_id(path, next((row for row in file_rows if row.uuid), None))
        session = sessions.setdefault(name, Session(name))
        session.rows += file_rows
        session.problems += found
        problems += found
    threads, earlier = [], list[Session]()
    for session in _parents_first(list(sessions.values())):
        threads.append(_thread(session, earlier, details))
        earlier.append(session)
    return threads


def _is_subagent(path: Path) -> bool:
    return path.name.startswith("agent-") or "subagents" in path.parts[-4:]


def _session_id(path: Path, first: Row | None) -> str:
    return (first and first.session_id) or path.stem if _is_subagent(path) else path.stem


def _parents_first(sessions: list[Session]) -> list[Session]:
    """A fork names no parent. Of files that share rows, the parent is the one that went its own way first."""

    def parted_at(session: Session) -> str:
        others = {row.uuid for other in sessions if other is not session for row in other.rows}
        return next((row.timestamp or "" for row in session.rows if row.uuid and row.uuid not in others), "")

    return sorted(sessions, key=lambda session: (parted_at(session), len(session.rows)))


def _thread(session: Session, earlier: list[Session], details: bool) -> Thread:
    copied = {row.uuid for other in earlier for row in other.rows if row.uuid}
    own = [row for row in session.rows if row.uuid not in copied]
    chain = _live_chain(session.rows)
    thread = Thread(session.id, "claude", problems=session.problems, requests=_requests(own))
    thread.inherited = _turns([row for row in chain if row.uuid in copied])
    thread.turns = _turns([row for row in chain if row.uuid not in copied])
    thread.given_title = next((row.custom_title for row in reversed(own) if row.custom_title), None)
    if first := next((row for row in own if row.cwd), None):
        thread.cwd, thread.branch = first.cwd, first.git_branch
    thread.reported = _reported(session, earlier)
    if details:
        thread.recorded_commit = None if thread.inherited else _recorded_commit(own)
        thread.edits = [edit for row in sorted(own, key=lambda row: row.timestamp or "") if (edit := _edit(row))]
    return thread


def _live_chain(all_rows: list[Row]) -> list[Row]:
    """The rows that lead to the last one. Rewound branches stay in the file, but not in this chain."""
    main = [row for row in all_rows if row.uuid and not row.is_sidechain]
    place = {row.uuid: index for index, row in reversed(list(enumerate(main)))}
    chain, index = [], len(main) - 1
    while index >= 0:
        row = main[index]
        chain.append(row)
        parent = row.parent_uuid or row.logical_parent_uuid
        index = min(place.get(parent, index - 1), index - 1)  # a missing parent: go on in file order
    return chain[::-1]


def _turns(chain: list[Row]) -> list[Turn]:
    turns: list[Turn] = []
    for row, following in zip(chain, [*chain[1:], None], strict=False):
        if prompt := _prompt(row, following):
            turns.append(Turn(prompt, moment(row.timestamp)))
        elif turns and row.type == "assistant" and row.message and row.message.model != "<synthetic>":
            turns[-1].reply = "\n".join(row.message.texts()) or turns[-1].reply
            turns[-1].ended_at = moment(row.timestamp)
    return turns


def _prompt(row: Row, following: Row | None) -> str | None:
    if row.type == "attachment":
        queued = part(row.attachment, _ATTACHMENT)
        if queued and queued.type == "queued_command" and queued.command_mode == "prompt":
            return "\n".join(Message(content=queued.prompt).texts())
    if row.type != "user" or not row.message or row.is_meta or row.is_compact_summary:
        return None
    text = "\n".join(text for text in row.message.texts() if not text.lstrip().startswith(_NOT_TYPED))
    if text.startswith(("<command-name>", "<command-message>")):
        is_custom = following and following.is_meta and following.message and following.type == "user"
        return f"{_tag(text, 'command-name')} {_tag(text, 'command-args')}".strip() if is_custom else None
    return text


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0]


def _requests(own: list[Row]) -> list[Request]:
    """Each content block has a row that repeats its response's usage."""
    requests: dict[object, Request] = {}
    for row in own:
        message = row.message
        if row.type != "assistant" or not message or not message.usage or message.model in (None, "<synthetic>"):
            continue
        tokens = message.usage.tokens()
        key = (message.id or row.uuid, row.request_id, tokens.input, tokens.all_input)
        request = requests.setdefault(key, Request(message.model or "", tokens, moment(row.timestamp), True))
        request.tokens = max(request.tokens, tokens, key=lambda counts: counts.output)
        request.undercounted &= message.stop_reason is None
    return list(requests.values())


def _reported(session: Session, earlier: list[Session]) -> Reported | None:
    state = next((row for row in reversed(session.rows) if row.type == "cost-state"), None)
    if state is None or earlier:  # a fork's total includes its parent's
        return None
    tokens = {model: usage.tokens() for model, usage in state.model_usage.items()}
    return Reported(None if state.has_unknown_model_cost else state.total_cost, tokens)


def _recorded_commit(own: list[Row]) -> str | None:
    for row in own:
        attachment = part(row.attachment, _ATTACHMENT) if row.type == "attachment" else None
        if attachment and attachment.context:
            found = re.search(r"Recent commits:\n([0-9a-f]{4,})", attachment.context.git_status)
            return found[1] if found else None
    return None


def _edit(row: Row) -> Edit | None:
    result = part(row.tool_use_result, _TOOL_RESULT)
    if not result or not result.file_path:
        return None
    after = result.content
    if result.old_string is not None:
        count = -1 if result.replace_all else 1
        after = (result.original_file or "").replace(result.old_string, result.new_string, count)
    return None if after is None else Edit(result.file_path, moment(row.timestamp), result.original_file, after)
