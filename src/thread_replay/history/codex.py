"""Codex rollouts: sessions/ and archived_sessions/, in the legacy and the paginated format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from thread_replay.history.lines import moment, part, rows
from thread_replay.history.threads import Edit, Request, Thread, Turn
from thread_replay.records.usage import Tokens

OUR_ORIGINATOR = "thread_replay"
_IDE_REQUEST = "## My request for Codex:"


class Usage(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0

    def tokens(self) -> Tokens:
        return Tokens.from_inclusive(
            self.input_tokens, self.cached_input_tokens, self.cache_write_input_tokens, self.output_tokens
        )


class UsageInfo(Struct):
    total_token_usage: Usage
    last_token_usage: Usage


class Change(Struct):
    type: str = ""
    content: str | None = None
    unified_diff: str | None = None


class Content(Struct):
    text: str = ""


class Item(Struct):
    type: str = ""
    content: list[Content] = []
    changes: dict[str, Change] = {}
    status: str = "completed"


class Payload(Struct):
    type: str = ""
    turn_id: str | None = None
    model: str | None = None
    message: str = ""
    started_at: float | None = None
    usage: Usage | None = None
    info: UsageInfo | None = None
    item: Item | None = None
    changes: dict[str, Change] = {}
    success: bool = True


class GitInfo(Struct):
    commit_hash: str | None = None
    branch: str | None = None


class Meta(Struct):
    id: str
    session_id: str | None = None
    cwd: str | None = None
    originator: str | None = None
    git: GitInfo | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None


class Line(Struct):
    type: str = ""
    timestamp: str | None = None
    payload: Raw = Raw(b"null")


_LINE = msgspec.json.Decoder(Line)
_META = msgspec.json.Decoder(Meta)
_PAYLOAD = msgspec.json.Decoder(Payload)


@dataclass
class Step:
    """What happened under one turn id."""

    id: str | None
    at: datetime | None
    turns: list[Turn] = field(default_factory=list)
    recorded: list[Request] = field(default_factory=list)
    counted: list[Request] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)


@dataclass
class Rollout:
    meta: Meta
    steps: list[Step]
    problems: list[str]


def transcripts(home: Path) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from (path for path in (home / folder).rglob("rollout-*") if path.name.endswith((".jsonl", ".jsonl.zst")))


def ties(path: Path) -> list[str]:
    """Files that share a tie are read together: a thread, its forks and its subagents."""
    meta = _meta(path)
    return [tie for tie in (meta.id, meta.forked_from_id, meta.parent_thread_id) if tie] if meta else []


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    rollouts = {rollout.meta.id: rollout for path in sorted(paths) if (rollout := _rollout(path, problems))}
    threads: dict[str, Thread] = {}
    for rollout in sorted(rollouts.values(), key=lambda rollout: bool(rollout.meta.parent_thread_id)):
        meta = rollout.meta
        origin = rollouts.get(meta.forked_from_id or meta.parent_thread_id or "")
        copied = {step.id for step in origin.steps if step.id} if origin else set()
        own = [step for step in rollout.steps if step.id not in copied]
        if meta.parent_thread_id:
            thread = threads.get(meta.session_id or "") or threads.get(meta.parent_thread_id)
        else:
            thread = threads[meta.id] = _thread(rollout, own)
        if thread:
            thread.requests += [request for step in own for request in step.recorded or step.counted]
            thread.edits += [edit for step in own for edit in step.edits]
    return [thread for name, thread in threads.items() if rollouts[name].meta.originator != OUR_ORIGINATOR]


def _thread(rollout: Rollout, own: list[Step]) -> Thread:
    meta, git = rollout.meta, rollout.meta.git or GitInfo()
    imported = any((step.id or "").startswith("external-import") for step in own)
    return Thread(
        meta.id,
        "imported" if imported else "codex",
        cwd=meta.cwd,
        branch=git.branch,
        recorded_commit=None if imported else git.commit_hash,  # an import records HEAD at import time
        turns=[turn for step in own for turn in step.turns],
        problems=rollout.problems,
    )


def _meta(path: Path) -> Meta | None:
    first = next((line for line in rows(path, _LINE, []) if line.type == "session_meta"), None)
    return part(first.payload, _META) if first else None


def _rollout(path: Path, problems: list[str]) -> Rollout | None:
    meta = _meta(path)
    if meta is None:
        problems.append(f"{path} names no thread.")
        return None
    rollout = Rollout(meta, [Step(None, None)], [])
    model, total = "unknown", None
    for line in rows(path, _LINE, rollout.problems):
        payload = part(line.payload, _PAYLOAD) if line.type != "response_item" else None
        if payload is None:
            continue
        step, at = rollout.steps[-1], moment(line.timestamp)
        if payload.type == "task_started":
            imported = (payload.turn_id or "").startswith("external-import") and payload.started_at
            rollout.steps.append(Step(payload.turn_id, datetime.fromtimestamp(imported, UTC) if imported else None))
        elif line.type == "turn_context":
            model = payload.model or model
        elif line.type == "token_usage_record" and payload.usage:
            step.recorded.append(Request(payload.model or model, payload.usage.tokens(), at))
        elif payload.info and payload.info.total_token_usage != total:
            total = payload.info.total_token_usage
            if tokens := payload.info.last_token_usage.tokens():
                step.counted.append(Request(model, tokens, at))
        else:
            _add_conversation(step, payload, step.at or at)
    problems += rollout.problems
    return rollout


def _add_conversation(step: Step, payload: Payload, at: datetime | None) -> None:
    item = payload.item or Item(payload.type, [Content(payload.message)], payload.changes)
    text = "\n".join(content.text for content in item.content if content.text)
    if item.type in ("user_message", "UserMessage") and text:
        step.turns.append(Turn(text.partition(_IDE_REQUEST)[2].strip() or text, at))
    elif item.type in ("agent_message", "AgentMessage") and step.turns:
        step.turns[-1].reply, step.turns[-1].ended_at = text, at
    elif item.type in ("patch_apply_end", "FileChange") and payload.success and item.status == "completed":
        for path, change in item.changes.items():
            after = change.content if change.type == "add" else None
            step.edits.append(Edit(path, at, after=after, hunks=change.unified_diff, deleted=change.type == "delete"))


class Import(Struct):
    source_path: str
    imported_thread_id: str


class ImportLedger(Struct):
    records: list[Import] = []


def imports(home: Path) -> dict[str, str]:
    """The Claude thread that each imported thread was made from."""
    try:
        ledger = msgspec.json.decode((home / "external_agent_session_imports.json").read_bytes(), type=ImportLedger)
    except (OSError, ValueError):
        return {}
    return {record.imported_thread_id: Path(record.source_path).stem for record in ledger.records}
