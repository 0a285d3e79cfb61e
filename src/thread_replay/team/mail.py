"""Messages: who may write to whom, and which are worth waking an idle worker for."""

from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import Field

from thread_replay.agents.codex.persistent import Tool
from thread_replay.api.base import Request
from thread_replay.api.team import LEADER, Delivery, Message, Words
from thread_replay.errors import Refusal
from thread_replay.team.record import Worker
from thread_replay.team.team import Team

TOOL = "team_message"


class Letter(Request):
    to: str = Field(description='"leader", or one of your peers.')
    kind: Literal["message", "question", "blocker"] = Field("message", description="The last two await an answer.")
    text: Words


def message_tool(team: Team, sender: Worker) -> Tool:
    description = "Write to your team's leader or to a peer. It returns at once; any answer arrives as a message."
    return Tool(TOOL, description, Letter, partial(_from_worker, team, sender))


def from_leader(team: Team, worker: Worker | None, text: str, *, decision: bool) -> dict[str, Delivery]:
    """Send the leader's message to `worker`. A decision also goes to the others, and wakes those who await it."""
    to = worker.name if worker and not decision else None
    message = Message(sender=LEADER, to=to, kind="decision" if decision else "message", text=text)
    team.record.messages.append(message)
    delivery = {}
    for each in team.serving:
        answered = each is worker or (decision and not worker and LEADER in each.waiting_on)
        if answered:
            mark_answered(team, each)
            team.presence[each.run].prodded = team.presence[each.run].stalled
        if answered or decision:
            delivery[each.name] = deliver(team, each, message, wake=answered)
    team.save()
    return delivery


def mark_answered(team: Team, worker: Worker) -> None:
    """Note that the leader has dealt with all that this worker raised."""
    team.record.unanswered = [message for message in team.record.unanswered if message.sender != worker.name]
    stop_waiting(worker, LEADER)


def stop_waiting(worker: Worker, name: str) -> bool:
    """Note that a worker no longer waits on `name`. Returns whether it did."""
    waited = name in worker.waiting_on
    worker.waiting_on = [other for other in worker.waiting_on if other != name]
    return waited


def deliver(team: Team, worker: Worker, message: Message, *, wake: bool) -> Delivery:
    """Put a message in a worker's inbox and, with `wake`, start an idle worker again. Returns when it will be read."""
    presence, run = team.presence[worker.run], team.run_of(worker)
    worker.inbox.append(message)
    presence.wanted |= wake
    presence.mail.notify()
    if not run.ended:
        return "steered"
    # Only the leader decides to spend more on a worker that failed or was stopped.
    if wake and team.enqueue and not worker.retired and (run.state == "done" or message.sender == LEADER):
        with suppress(Refusal):  # the team is ending
            team.enqueue(team.batch.specs[worker.run])
    return "held" if run.ended else "woken"


def _from_worker(team: Team, sender: Worker, letter: Letter) -> str:
    allowed = {name.casefold(): name for name in (LEADER, *sender.role.peers)}
    to = allowed.get(letter.to.strip().casefold())
    if to is None:
        raise Refusal(f"You may not write to {letter.to!r}.", f"Write to: {', '.join(allowed.values())}.")
    message, asks = Message(sender=sender.name, to=to, kind=letter.kind, text=letter.text), letter.kind != "message"
    team.record.messages.append(message)
    if asks and to not in sender.waiting_on:
        sender.waiting_on.append(to)
    if to == LEADER:
        team.record.unanswered.append(message)
        team.batch.announce()
    else:
        peer = team.find(to)
        deliver(team, peer, message, wake=stop_waiting(peer, sender.name) or asks)
    team.save()
    wait = " Go on with whatever does not depend on the answer, then end your turn: the answer will wake you."
    return f"Sent to {to}.{wait if asks else ''}"
