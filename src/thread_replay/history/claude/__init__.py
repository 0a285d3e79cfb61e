"""Claude Code transcripts: projects/FOLDER/ID.jsonl, with subagents' files beside or below."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.history.claude.conversation import live_chain, recorded_start, turns_in
from thread_replay.history.claude.rows import ROW, Row
from thread_replay.history.claude.tools import actions_in
from thread_replay.history.claude.usage import lacks_requests, own_share, requests_in, totals_in
from thread_replay.history.lines import Damage, files_below, rows
from thread_replay.history.threads import Reported, Thread
from thread_replay.workspace.git import printable


@dataclass
class Session:
    """The rows of one thread's files."""

    id: str
    rows: list[Row] = field(default_factory=list)
    damage: Damage = field(default_factory=Damage)


def transcripts(home: Path) -> Iterator[str]:
    return files_below(home / "projects", "", (".jsonl",))


def ties(path: Path) -> list[str]:
    """Files that share a tie are read together. A fork begins with the same row as its parent."""
    first = _first_row(path)
    return [_session_id(path), *filter(None, [first.uuid, first.session_id])]


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    sessions: dict[str, Session] = {}
    for path in sorted(paths, key=_is_subagent):
        name, is_subagent = _session_id(path), _is_subagent(path)
        session = sessions.setdefault(name, Session(name))
        for row in rows(path, ROW, session.damage):
            row.is_sidechain = row.is_sidechain or is_subagent
            session.rows.append(row)
    threads, copied, totals = [], set[str](), list[Reported]()
    for session in _parents_first(list(sessions.values())):
        threads.append(_thread(session, copied, totals, details))
        problems += session.damage.problems
        copied.update(row.uuid for row in session.rows if row.uuid)
        totals += totals_in(session.rows)
    return threads


def _first_row(path: Path) -> Row:
    return next((row for row in rows(path, ROW, Damage()) if row.uuid), Row())


def _is_subagent(path: Path) -> bool:
    return path.name.startswith("agent-") or "subagents" in path.parts[-4:]


def _session_id(path: Path) -> str:
    return (_is_subagent(path) and _first_row(path).session_id) or printable(path.stem)


def _parents_first(sessions: list[Session]) -> list[Session]:
    """A fork names no parent. Of files that share rows, the parent is the one that went its own way first."""
    if len(sessions) == 1:
        return sessions
    holders = Counter(uuid for session in sessions for uuid in {row.uuid for row in session.rows})

    def order(session: Session) -> tuple[bool, str, int]:
        linked = [row for row in session.rows if row.uuid and not row.is_sidechain]
        is_copy = bool(linked) and linked[0].session_id not in (None, session.id)  # old versions kept the parent's id
        parted_at = next((row.timestamp or "" for row in linked if holders[row.uuid] == 1), "")
        return is_copy, parted_at, len(linked)

    return sorted(sessions, key=order)


def _thread(session: Session, copied: set[str], earlier_totals: list[Reported], details: bool) -> Thread:
    """`copied` names the rows of the threads that this one may be a fork of."""
    own = _with_subagents([row for row in session.rows if row.uuid not in copied])
    shared = _with_subagents([row for row in session.rows if row.uuid in copied])
    main = [row for row in session.rows if row.uuid and not row.is_sidechain]
    chain = live_chain(main)
    thread = Thread(session.id, "claude", problems=session.damage.problems, requests=requests_in(own))
    thread.inherited = turns_in([row for row in chain if row.uuid in copied], details=False)
    thread.turns = turns_in([row for row in chain if row.uuid not in copied], details=details)
    thread.given_title = next((row.custom_title for row in reversed(own) if row.custom_title), None)
    if first := next((row for row in own if row.cwd), None):
        thread.cwd, thread.branch = first.cwd, first.git_branch
    thread.lacks_requests = session.damage.hides_usage or lacks_requests(own)
    if totals := totals_in(own):
        inherited = requests_in(shared)
        thread.reported = own_share(totals[-1], earlier_totals, thread.requests, inherited) if inherited else totals[-1]
        thread.shares_total = thread.reported is None
    if details:
        if not thread.inherited:  # a fork carries its parent's status
            thread.start = recorded_start(main)
        live = {row.uuid for row in chain} | copied
        thread.add_actions(actions_in(own), turns_in([row for row in main if row.uuid not in live], details=False))
        Thread(session.id, "claude", turns=thread.inherited).add_actions(actions_in(shared))
    return thread


def _with_subagents(found: list[Row]) -> list[Row]:
    return found + [inner for row in found if row.type == "progress" and (inner := row.relayed())]
