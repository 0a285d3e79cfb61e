"""Claude Code transcripts: projects/FOLDER/ID.jsonl, with subagents' files beside or below."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from thread_replay.agents.claude.reader.conversation import live_chain, opening_summary, recorded_start, turns_in
from thread_replay.agents.claude.reader.rows import ROW, Row
from thread_replay.agents.claude.reader.sessions import Session, Stamp
from thread_replay.agents.claude.reader.usage import own_share
from thread_replay.agents.transcripts.actions import Use
from thread_replay.agents.transcripts.lines import files_below, first_row, moment, rows
from thread_replay.agents.transcripts.reader import Reader, Retention
from thread_replay.agents.transcripts.threads import Reported, Thread, turn_finder
from thread_replay.text import read_text
from thread_replay.workspace.git.commands import printable


class Settings(msgspec.Struct, rename="camel"):
    cleanup_period_days: int = 30


def retention(home: Path) -> Retention | None:
    if not (home / "projects").is_dir():
        return None
    try:
        days = msgspec.json.decode(read_text(home / "settings.json"), type=Settings).cleanup_period_days
    except (OSError, ValueError, RecursionError):
        days = Settings().cleanup_period_days
    remedy = f"To keep them longer, raise cleanupPeriodDays in {printable(str(home / 'settings.json'))}."
    return Retention(days, f"Claude Code deletes a transcript {days} days after its last use. {remedy}")


def transcripts(home: Path) -> Iterator[str]:
    return files_below(home / "projects", "", (".jsonl",))


def ties(path: Path) -> list[str]:
    """Return the ids that tie this file to others: its thread's, and its first row's, which a fork copies."""
    first = _first_row(path)
    return [_session_id(path), *filter(None, [first.uuid, first.session_id])]


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    """Read tied files into threads. A fork's rows and costs that it copied from its parent count only once."""
    sessions: dict[str, Session] = {}
    for path in sorted(paths, key=_is_subagent):
        name = _session_id(path)
        session = sessions.setdefault(name, Session(name, details=details))
        session.read(rows(path, ROW, session.damage), is_subagent=_is_subagent(path))
    threads, copied, totals = [], set[str](), list[Reported]()
    for session in _parents_first(list(sessions.values())):
        threads.append(_thread(session, copied, totals))
        problems += session.damage.problems
        if len(threads) < len(sessions):  # a later one may be its fork
            copied.update(session.nodes, filter(None, session.subagent_rows))
            totals += session.requests.totals(session.totals)
    return threads


def _first_row(path: Path) -> Row:
    return first_row(path, ROW, lambda row: row.uuid) or Row()


def _is_subagent(path: Path) -> bool:
    return path.name.startswith("agent-") or "subagents" in path.parts[-4:]


def _session_id(path: Path) -> str:
    return (_is_subagent(path) and _first_row(path).session_id) or printable(path.stem)


def _parents_first(sessions: list[Session]) -> list[Session]:
    """Sort threads so that each fork follows the thread that it copied.

    A fork does not name its parent. Of two that share rows, we take the one whose first unshared row is the older.
    """
    if len(sessions) == 1:
        return sessions
    holders = Counter(uuid for session in sessions for uuid in session.nodes)

    def order(session: Session) -> tuple[bool, str, int]:
        is_copy = session.first_named not in (None, session.id)  # old versions kept the parent's id
        parted_at = next((node.timestamp or "" for node in session.nodes.values() if holders[node.uuid] == 1), "")
        return is_copy, parted_at, len(session.nodes)

    return sorted(sessions, key=order)


def _thread(session: Session, copied: set[str], earlier_totals: list[Reported]) -> Thread:
    """Make the thread. `copied` and `earlier_totals` are the row ids and totals of those it may be a fork of."""
    main, tools = list(session.nodes.values()), session.tools
    live = live_chain(main)
    chain, thread = session.queue.added_to(live, main), Thread(session.id, "claude", given_title=session.title)
    thread.inherited = turns_in([node for node in chain if node.uuid in copied], details=False) if copied else []
    thread.turns = turns_in(
        [node for node in chain if node.uuid not in copied] if copied else chain, details=bool(tools)
    )
    thread.cwd, thread.branch = next((n.place for n in main if n.place[0] and n.uuid not in copied), (None, None))
    _add_usage(thread, session, copied, earlier_totals)
    if not thread.turns:
        return thread

    def own(stamps: list[Stamp]) -> list[str | None]:
        return [timestamp for uuid, timestamp in stamps if uuid not in copied]

    kept = {node.uuid for node in live} | copied if len(live) < len(main) else session.nodes
    rewound = turns_in([node for node in main if node.uuid not in kept], details=False) if live is not main else []
    actions, turn_at = tools.actions if tools else [], turn_finder(thread.turns, rewound)
    thread.share_out(rewound, own(session.edits), (action for uuid, action in actions if uuid not in copied))
    # A compaction's request never leaves a row, and a subagent's file may be gone.
    for timestamp in own(session.compactions + ([] if session.subagent_rows - copied else session.delegations)):
        thread.lacks_requests = turn_at(moment(timestamp)).lacks_requests = True
    thread.note_damage(session.damage)
    if tools:
        for action in thread.actions if session.subagent_rows - copied else ():
            if isinstance(action, Use) and action.kind == "lost_edits":  # its own rows have them
                action.kind = "subagent"
        if not thread.inherited:  # a fork carries its parent's status
            thread.start, thread.summary = recorded_start(main), opening_summary(chain)
        parent = Thread(session.id, "claude", turns=thread.inherited)
        parent.share_out((), (), (action for uuid, action in actions if uuid in copied))
        thread.note_waits(tools.waits.found)
        for timestamp in own(session.hooks):
            turn_at(moment(timestamp)).hooked = True
    return thread


def _add_usage(thread: Thread, session: Session, copied: set[str], earlier_totals: list[Reported]) -> None:
    requests = session.requests.found.values()
    thread.requests = [request for uuid, request in requests if uuid not in copied and any(request.counts)]
    if totals := session.requests.totals([row for row in session.totals if row.uuid not in copied]):
        inherited = [request for uuid, request in requests if uuid in copied and any(request.counts)]
        thread.reported = own_share(totals[-1], earlier_totals, thread.requests, inherited) if inherited else totals[-1]
        thread.shares_total = thread.reported is None


READER = Reader(transcripts, ties, read, on_harbor="sessions/projects/**/*.jsonl", retention=retention)
