"""Claude Code transcripts: projects/FOLDER/ID.jsonl, with subagents' files beside or below."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.agents.claude.reader.conversation import live_chain, opening_summary, turns_in
from thread_replay.agents.claude.reader.git_status import recorded_start
from thread_replay.agents.claude.reader.rows import ROW, Row
from thread_replay.agents.claude.reader.tools import actions_in
from thread_replay.agents.claude.reader.typed import with_queued_prompts
from thread_replay.agents.claude.reader.usage import edited_at, own_share, requests_in, totals_in, unrecorded_at
from thread_replay.agents.transcripts.lines import Damage, all_rows, files_below, moment, rows
from thread_replay.agents.transcripts.threads import Reported, Thread, turn_finder
from thread_replay.workspace.git.commands import printable


@dataclass
class Session:
    """The rows of one thread's files."""

    id: str
    rows: list[Row] = field(default_factory=list)
    damage: Damage = field(default_factory=Damage)


def transcripts(home: Path) -> Iterator[str]:
    return files_below(home / "projects", "", (".jsonl",))


def ties(path: Path) -> list[str]:
    """Ids that this file shares with related ones: its thread's, and its first row's, which a fork copies."""
    first = _first_row(path)
    return [_session_id(path), *filter(None, [first.uuid, first.session_id])]


def read(paths: Sequence[Path], problems: list[str], *, details: bool) -> list[Thread]:
    sessions: dict[str, Session] = {}
    for path in sorted(paths, key=_is_subagent):
        name, is_subagent = _session_id(path), _is_subagent(path)
        session = sessions.setdefault(name, Session(name))
        found = all_rows(path, ROW, session.damage)
        for row in found if is_subagent else ():
            row.is_sidechain = True
        session.rows += found
    threads, copied, totals = [], set[str](), list[Reported]()
    for session in _parents_first(list(sessions.values())):
        threads.append(_thread(session, copied, totals, details))
        problems += session.damage.problems
        if len(threads) < len(sessions):  # a later one may be its fork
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
    """Sort threads so that each fork follows the thread that it copied.

    A fork does not name its parent. Of two that share rows, we take the one whose first unshared row is the older.
    """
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
    """`copied` and `earlier_totals` are the row ids and the totals of the threads that this one may be a fork of."""
    shared, own = map(_with_subagents, _divided(session.rows, copied))
    main = [row for row in session.rows if row.uuid and not row.is_sidechain]
    chain = with_queued_prompts(live_chain(main), session.rows)
    thread = Thread(session.id, "claude", requests=requests_in(own))
    before_fork, after_fork = _divided(chain, copied)
    thread.inherited, thread.turns = turns_in(before_fork, details=False), turns_in(after_fork, details=details)
    thread.given_title = next((row.custom_title for row in reversed(own) if row.custom_title), None)
    if first := next((row for row in own if row.cwd), None):
        thread.cwd, thread.branch = first.cwd, first.git_branch
    live = {row.uuid for row in chain} | copied
    rewound = turns_in([row for row in main if row.uuid not in live], details=False)
    thread.share_out(rewound, edited_at(own), actions_in(own) if details else ())
    unrecorded, turn_at = unrecorded_at(own), turn_finder(thread.turns, rewound)
    for timestamp in unrecorded if thread.turns else ():
        turn_at(moment(timestamp)).lacks_requests = True
    thread.lacks_requests = bool(unrecorded)
    thread.note_damage(session.damage)
    if totals := totals_in(own):
        inherited = requests_in(shared)
        thread.reported = own_share(totals[-1], earlier_totals, thread.requests, inherited) if inherited else totals[-1]
        thread.shares_total = thread.reported is None
    if details:
        if not thread.inherited:  # a fork carries its parent's status
            thread.start, thread.summary = recorded_start(main), opening_summary(chain)
        Thread(session.id, "claude", turns=thread.inherited).share_out((), (), actions_in(shared))
    return thread


def _divided(found: list[Row], copied: set[str]) -> tuple[list[Row], list[Row]]:
    """The rows that were copied from a parent, and the others."""
    if not copied:
        return [], found
    return [row for row in found if row.uuid in copied], [row for row in found if row.uuid not in copied]


def _with_subagents(found: list[Row]) -> list[Row]:
    return found + [inner for row in found if row.type == "progress" and (inner := row.relayed())]
