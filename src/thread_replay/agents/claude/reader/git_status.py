"""The `git status` that newer versions of Claude Code record when a thread begins."""

import re
from collections.abc import Sequence

from thread_replay.agents.claude.reader.rows import Node
from thread_replay.agents.transcripts.threads import Start


def recorded_start(chain: Sequence[Node]) -> Start:
    """The status from before the first reply. A later one, which a compaction writes, is not of the start."""
    for node in chain:
        if node.kind in ("call", "answer"):
            break
        if node.row and (attachment := node.row.attached()) and attachment.context and attachment.context.git_status:
            return _start(attachment.context.git_status)
    return Start()


def _start(status: str) -> Start:
    listing, _, log = status.partition("\nRecent commits:\n")
    head = re.match(r"([0-9a-f]{4,64}) ?(.*)", log)
    _, found, files = listing.partition("\nStatus:\n")
    entries = re.findall(r"^([ A-Z?]?[ A-Z?]) (.+)$", files, re.MULTILINE)
    uncommitted: dict[str, str] = {}
    for code, names in entries:
        old, _, new = names.rpartition(" -> ")
        uncommitted |= ({_unquoted(old): "D "} if old else {}) | {_unquoted(new): code}
    whole = found and "truncated" not in files.strip().rpartition("\n")[2]
    return Start(head[1] if head else None, head[2] if head else None, uncommitted if whole else None)


def _unquoted(name: str) -> str:
    """Git quotes a name that has spaces or other bytes than ASCII, as C would."""
    if not name.startswith('"'):
        return name
    escapes = {b"t": b"\t", b"n": b"\n"}
    return re.sub(
        rb"\\(?:([0-3][0-7]{2})|(.))",
        lambda found: bytes([int(found[1], 8)]) if found[1] else escapes.get(found[2], found[2]),
        name[1:-1].encode(),
    ).decode(errors="replace")
