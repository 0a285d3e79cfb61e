"""Where a thread's checkout went to another commit: by a branch change, a pull, a merge, a rebase or a new worktree."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from thread_replay.agents.transcripts.actions import Command
from thread_replay.agents.transcripts.threads import Thread, epoch, turn_starts
from thread_replay.rewind.events.command_effects import Effects, Switch
from thread_replay.rewind.events.file_events import FileEvents, ShellEvent
from thread_replay.rewind.repository import ReflogEntry

_HASH = re.compile(r"[0-9a-f]{7,64}")
_FAST_FORWARD = re.compile(r"^Updating [0-9a-f]+\.\.([0-9a-f]+)\s+Fast-forward", re.MULTILINE)
_DETACHED = re.compile(r"^HEAD is now at ([0-9a-f]+)", re.MULTILINE)
_SWITCHED = re.compile(r"(?:^S|and s)witched to (?:a new )?branch '?([^\s']+)", re.MULTILINE)
_BRINGS_FILES = re.compile(r"checkout|pull|merge|rebase|cherry-pick")


@dataclass(frozen=True)
class HeadMove:
    index: int
    """That of its event."""
    turn: int
    command: Command
    verb: str
    branch: str | None
    """The branch that it left checked out."""
    tip_of: str | None
    """The branch whose tip it most likely led to."""
    commit: str | None
    """The hash that it led to, if git printed that."""

    @property
    def at(self) -> float:
        return epoch(self.command.at)

    @property
    def conflicted(self) -> bool:
        return "CONFLICT (" in self.command.output


def head_moves(events: FileEvents, branch: str | None) -> list[HeadMove]:
    """List the commands that moved HEAD, each with where its last step led. The thread began on `branch`."""
    moves, previous = [], None
    for index, (turn, event) in enumerate(events.in_order):
        if not isinstance(event, ShellEvent) or not event.effects.switches:
            continue
        output, last = event.command.output, event.effects.switches[-1]
        for switch in event.effects.switches:
            if switch.verb in ("checkout", "worktree"):
                named = switch.target or next(iter(_SWITCHED.findall(output)), None)
                branch, previous = (previous if named == "-" else named), branch
        tip_of = branch if last.verb in ("checkout", "worktree") else last.target or branch
        branch = next(reversed(_SWITCHED.findall(output)), None if _HASH.fullmatch(branch or "") else branch)
        moves.append(HeadMove(index, turn, event.command, last.verb, branch, tip_of, _printed_commit(last, output)))
    return moves


def _printed_commit(switch: Switch, output: str) -> str | None:
    if switch.verb in ("pull", "merge"):
        return next(reversed(_FAST_FORWARD.findall(output)), None)
    if switch.verb in ("rebase", "cherry-pick"):
        return None
    if _HASH.fullmatch(switch.target or ""):
        return switch.target
    return None if _SWITCHED.search(output) else next(reversed(_DETACHED.findall(output)), None)


def with_persons_moves(events: FileEvents, thread: Thread, reflog: list[ReflogEntry]) -> FileEvents:
    """Add the moves that the reflog has between two turns. Each becomes the first command of the next turn."""
    added: list[tuple[int, ShellEvent]] = []
    for turn, began in list(enumerate(turn_starts(thread.turns)))[1:]:
        earlier = thread.turns[turn - 1]
        ended = max([epoch(earlier.ended_at or earlier.at), *(epoch(action.at) for action in earlier.actions)])
        between = [entry for entry in reflog if ended < entry.at <= began]
        moved = any(_BRINGS_FILES.match(entry.message) and entry.old != entry.new for entry in between)
        if moved and between[0].old != between[-1].new:
            command = Command(datetime.fromtimestamp(began, UTC), "")
            added.append((turn, ShellEvent(command, Effects(switches=[Switch("checkout", between[-1].new)]))))
    return replace(events, in_order=sorted([*added, *events.in_order], key=lambda each: each[0]))
