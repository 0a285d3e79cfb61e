"""End a task where news came in after the work had begun, and led to more edits.

Failing checks or a review of the old agent's own work mean nothing for another agent's. The contender is not given
them, so it is measured against the work and the cost up to there.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thread_replay.agents.transcripts.threads import Thread, epoch
from thread_replay.records.tasks import Check
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.outside.contacts import Contact, contacts_of, writers_in
from thread_replay.rewind.readiness.checks import caveat

_FAILS = re.compile(r"(?i)(?<!\b0 )(?<!\bno )fail|\berror|✗|❌|^X ", re.MULTILINE)
_NOTHING = re.compile(r'"\w+":|\b(null|true|false)\b|[\W\d_]')


def until_news(evidence: Evidence, first_turn: int) -> tuple[Thread, Check] | None:
    """The thread as it stood at its first news, and a caveat that says so. Its turns count from `first_turn`."""
    thread, writers = evidence.thread, writers_in(evidence.events)
    for index, turn in enumerate(thread.turns):
        if news := first_news(contacts_of(turn, evidence.path_map, writers)):
            return _cut(thread, index, news), _caveat(news, first_turn + index, len(thread.turns) - index - 1)
    return None


def unfinished_turn(evidence: Evidence) -> Iterator[Check]:
    """Keep a single turn out of the verdict if it did not end, unless it had delivered its work and only waited."""
    [turn] = evidence.thread.turns
    if turn.is_finished:
        return
    contacts = contacts_of(turn, evidence.path_map, writers_in(evidence.events))
    after = [each for each in contacts if each.stage == "after"]
    is_delivered = any(each.name == "git push" and each.way == "send" for each in after)
    if not (is_delivered and after[-1].action is turn.actions[-1] and after[-1].way in ("send", "checks", "status")):
        text = "The person broke into this turn, or the transcript ends within it, so its result is unfinished."
        yield caveat("unfinished", text, "Choose the turn that finished the work.", "unfit")


def first_news(contacts: Sequence[Contact]) -> Contact | None:
    """The first of a turn's contacts that told it something new about work under way.

    Feedback that the turn began by reading is its request, however often it looks again, until it delivers work.
    """
    known = [each for each in contacts if each.is_reading and each.stage == "before"]
    is_about_feedback = any(each.way in ("feedback", "checks") for each in known)
    for contact in contacts:
        if contact.stage != "amid" or any(contact.text == each.text for each in known):
            continue
        if contact.way == "checks":
            is_news = bool(_FAILS.search(contact.text))
        else:
            is_news = contact.way in ("feedback", "live") and bool(_NOTHING.sub("", contact.text))
        if is_news and (contact.follows_delivery or (contact.way != "live" and not is_about_feedback)):
            return contact
    return None


def _cut(thread: Thread, index: int, news: Contact) -> Thread:
    """Return the thread as it stood at `news`, which came in the turn with this index."""
    turn, at = thread.turns[index], news.action.at
    position = next(position for position, action in enumerate(turn.actions) if action is news.action)
    requests = [each for each in turn.requests if epoch(each.at) <= epoch(at)]
    # Its reply tells of the later work too.
    turn = replace(turn, actions=turn.actions[: position + 1], requests=requests, reply="", ended_at=at)
    turn.was_cut_short = False
    whole = replace(thread, turns=[*thread.turns[:index], turn, *thread.turns[index + 1 :]])
    return whole.between(0, index + 1)


def _caveat(news: Contact, number: int, later_turns: int) -> Check:
    text = f"It ends within turn {number}, where news came in through {news.name} and led to more edits."
    remedy = f"To replay the later turns too, give `split_after` {number}." if later_turns else "Check its reference."
    if news.follows_delivery:
        return caveat("ends_at_news", text, remedy, "minor", "It ends where news came in and led to more edits")
    text += " The work had not been delivered by then, so the historical result may be unfinished."
    topic = "It ends where news came in, perhaps with its work unfinished"
    return caveat("ends_unfinished", text, remedy, topic=topic)
