"""Codex's transcripts, which it calls rollouts, in sessions/ and archived_sessions/.

There are two formats. The legacy one has an event type for each kind of message. The newer, paginated one wraps each in
an `item_completed` event.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from thread_replay.agents.codex.reader.rollouts import Rollout, Step, meta_of, read_rollout
from thread_replay.agents.codex.reader.rows import GitInfo, Meta
from thread_replay.agents.transcripts.lines import Damage, files_below, moment
from thread_replay.agents.transcripts.reader import Reader
from thread_replay.agents.transcripts.threads import Request, Start, Thread, epoch
from thread_replay.records.agents import IMPORTED

OUR_ORIGINATOR = "thread_replay"


@dataclass
class ThreadFiles:
    """The files of one thread. Reverting to an earlier turn starts another file with the same id."""

    meta: Meta
    rollouts: list[Rollout] = field(default_factory=list)
    own: list[Step] = field(default_factory=list)
    """The steps that it paid for, including reverted ones."""
    live: list[Step] = field(default_factory=list)
    """The conversation as it ended, including the steps that it inherited as a fork."""


def transcripts(home: Path) -> Iterator[str]:
    for folder in ("sessions", "archived_sessions"):
        yield from files_below(home / folder, "rollout-", (".jsonl", ".jsonl.zst"))


def ties(path: Path) -> list[str]:
    """Return the ids that tie this file to others: its thread's, and that of the thread that it came from."""
    meta = meta_of(path)
    return [tie for tie in (meta.id, meta.forked_from_id, meta.parent) if tie] if meta else []


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    """Read tied files into threads. Subagents count with their parent, and our own replays are left out."""
    rollouts = [rollout for path in sorted(paths) if (rollout := read_rollout(path, problems, details=details))]
    conversations: dict[str, ThreadFiles] = {}
    for rollout in sorted(rollouts, key=lambda each: (each.meta.timestamp, bool(each.meta.forked_from_id))):
        meta = rollout.meta
        origin = conversations.get(meta.id) or conversations.get(meta.forked_from_id or meta.parent or "")
        _extend(conversations.setdefault(meta.id, ThreadFiles(meta)), rollout, origin)
    return [
        _thread(conversation, list(_subagents(conversation, conversations)))
        for conversation in conversations.values()
        if not conversation.meta.is_subagent and conversation.meta.originator != OUR_ORIGINATOR
    ]


def _extend(conversation: ThreadFiles, rollout: Rollout, origin: ThreadFiles | None) -> None:
    """Add a file that may continue `origin`, counting no step twice.

    A file in the paginated format names the place that it continues from. A legacy one begins with a copy.
    """
    earlier = [step for each in origin.rollouts for step in each.steps] if origin else []
    copied, base = _copied(rollout, earlier), rollout.meta.history_base
    continued = [step for step in origin.live if step.ordinal < base.end_ordinal_exclusive] if origin and base else []
    if origin is conversation and not base:
        continued = conversation.live  # the same file twice, as while it is being compressed or archived
    own = [step for step in rollout.steps if step not in copied]
    added = own if continued else rollout.steps
    conversation.live = continued + [step for step in added if not step.rolled_back]
    conversation.own += own
    conversation.rollouts.append(rollout)


def _step_key(index: int, step: Step) -> object:
    """Return what identifies a step, in a fork's copy too. Timestamps would not, because a copy gets new ones."""
    return step.id or (index, *(turn.prompt for turn in step.turns), *(request.counts for request in step.requests))


def _copied(rollout: Rollout, earlier: list[Step]) -> set[Step]:
    """Return the steps of a file that are copies of `earlier` ones."""
    if earlier:
        known = {_step_key(index, step) for index, step in enumerate(earlier)}
        return {step for index, step in enumerate(rollout.steps) if _step_key(index, step) in known}
    # The parent's file is gone, but its turns started before the fork existed.
    forked_at = int(epoch(moment(rollout.meta.timestamp))) if rollout.meta.forked_from_id else 0
    return {step for step in rollout.steps if step.started_at and step.started_at < forked_at}


def _subagents(root: ThreadFiles, conversations: Mapping[str, ThreadFiles]) -> Iterator[ThreadFiles]:
    parents = [root.meta.id]
    for parent in parents:
        for name, conversation in conversations.items():
            if conversation.meta.parent == parent and name not in parents:
                parents.append(name)
                yield conversation


def _thread(conversation: ThreadFiles, subagents: list[ThreadFiles]) -> Thread:
    meta, git = conversation.meta, conversation.meta.git or GitInfo()
    own, live = set(conversation.own), set(conversation.live)
    imported = any(step.imported for step in own)
    damages = [rollout.damage for each in (conversation, *subagents) for rollout in each.rollouts]
    delegated = [step for each in subagents for step in each.own]
    thread = Thread(
        meta.id,
        IMPORTED if imported else "codex",
        cwd=meta.cwd,
        branch=None if imported else git.branch,
        start=Start(None if imported else git.commit_hash),  # an import records HEAD at import time
        turns=[turn for step in conversation.live if step in own for turn in step.turns],
        requests=[request for step in conversation.own for request in step.requests],
    )
    for damage in (*damages, Damage(hides_usage=imported)):
        thread.note_damage(damage)
    thread.requests += [request for each in subagents for request in _delegated_requests(each, thread.requests)]
    for step in conversation.live:
        if step not in own and step.turns:
            thread.inherited += (replace(turn, actions=[]) for turn in step.turns)
            thread.inherited[-1].actions = step.actions
    if meta.forked_from_id and not thread.inherited:
        thread.problems.append(f"It is a fork of {meta.forked_from_id}, whose conversation is gone.")
    reverted = [turn for step in conversation.own if step not in live for turn in step.turns]
    steps = [*conversation.own, *delegated]
    edited_at = (timestamp for step in steps for timestamp in step.edited_at)
    thread.share_out(reverted, edited_at, (action for step in steps for action in step.actions))
    thread.note_waits(wait for step in conversation.own for wait in step.waits)
    return thread


def _delegated_requests(subagent: ThreadFiles, parents: Sequence[Request]) -> list[Request]:
    """Return a subagent's requests. If its file names no tier, it has the one that its parent had when it began."""
    requests = [
        structs.replace(request, by_subagent=True, counts_at=made[0].timestamp)
        for made in (step.requests for step in subagent.own)
        for request in made
    ]
    if parents and not any(rollout.records_tier for rollout in subagent.rollouts):
        earlier = [request for request in parents if (request.timestamp or "") <= subagent.meta.timestamp]
        for request in requests:
            request.tier = (earlier[-1] if earlier else parents[0]).tier
    return requests


class Import(Struct):
    source_path: str
    imported_thread_id: str


class ImportLedger(Struct):
    records: list[Import] = []


def imports(home: Path) -> dict[str, str]:
    """Return the Claude thread that each imported thread was made from."""
    try:
        index = msgspec.json.decode((home / "external_agent_session_imports.json").read_bytes(), type=ImportLedger)
    except (OSError, ValueError, RecursionError):
        return {}
    return {record.imported_thread_id: Path(record.source_path).stem for record in index.records}


READER = Reader(transcripts, ties, read, on_harbor="sessions/**/rollout-*.jsonl", originals=imports)
