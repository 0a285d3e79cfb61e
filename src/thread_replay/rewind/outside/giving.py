"""Give a replay what its turns read from outside, without secrets or the answer, and say what it still lacks."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import chain

from thread_replay.agents.transcripts.actions import Read, Use
from thread_replay.agents.transcripts.threads import Thread, Turn
from thread_replay.records.tasks import Check, Exchange, Task
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.outside.contacts import Contact, contacts_of, writers_in
from thread_replay.rewind.outside.news import first_news
from thread_replay.rewind.prompts.openers import opener_caveats
from thread_replay.rewind.readiness.checks import caveat, caveat_on
from thread_replay.rewind.readiness.thread_caveats import tool_caveats
from thread_replay.rewind.reference.answer_lines import answer_lines, not_in_the_start
from thread_replay.secrets import masked

MOST_GIVEN = 100_000
"""Characters, for each turn."""
LONGEST_SOURCE = 300

PREFACE = "You cannot reach what this request refers to. This is how it read at the time:"
OFFLINE, WITHOUT_ACCOUNTS = "You are offline.", "You have no access to the remote repository or to any account."
LEAVE_IT_HERE = (
    "Do not push, open or comment on pull requests or issues, or wait for checks: those steps are not counted. "
    "Do the rest, and leave your work in this working folder, committed or not."
)
_WITHHELD = "[A reading is withheld.]"
_SAY_IT = "Put what it gave the agent into `overrides.prompts`, or choose other work."
_SKILL_COMMAND = "Base directory for this skill"
_ASKS_TO_DELIVER = re.compile(r"(?i)\b((git|and|then|please) push|(open|create|raise) (a |the )?(PR|pull request))\b")
_PRINTS_A_SECRET = re.compile(
    r"(?<!\$\()\bgh auth token|--show-token|\b(get|describe)[ _]secrets?\b|secretsmanager|\bsecrets (versions|show)"
    r"|\bkeyvault\b|get-parameter|get-login-password|access-token|session-token|\bprintenv\b|\bvercel env"
    r"|\b(cat|head|tail|grep) [^;&|\n]*\.env\b"
)
_CREDENTIALS = re.compile(r"""( (?:-u|--user|-b|--cookie|-H|--header|--password)[ =]| -p(?=\S))("[^"]*"|'[^']*'|\S+)""")
# Shortening a long conversation may have cut off either end of a block.
_BLOCK = re.compile(r"(?s)<recorded from=.*?(?:</recorded>|\Z)|(?<=\[Shortened\.]\n)(?:(?!<recorded ).)*?</recorded>")
_ESCAPED = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")


@dataclass
class SortedContacts:
    """A thread's contacts, sorted by whether the replay is given them."""

    by_turn: list[list[Contact]] = field(default_factory=list)
    """The readings that go with each prompt."""
    withheld: list[Contact] = field(default_factory=list)
    """Recorded, but too long, or holding the answer or a secret."""
    lacking: list[Contact] = field(default_factory=list)
    """Not recorded, or more than a reading."""


def give_outside(task: Task, evidence: Evidence, baseline: str, reworded: Collection[int], *, network: bool) -> None:
    """Attach to a task's prompts what its turns read from outside, and add the caveats for what it must do without.

    `baseline` is the commit of its starting files. Nothing is attached to the prompts that were `reworded`.
    """
    thread, writers = evidence.thread, writers_in(evidence.events)
    turns = [contacts_of(turn, evidence.path_map, writers) for turn in thread.turns]
    if thread.summary and not thread.inherited:
        name = "the conversation before, in summary"
        turns[0].insert(0, Contact(Use(None, "supplied", name, output=thread.summary), "supplied", "page", name, name))
    answer = _answer_in_reach(task, evidence, baseline, [each for contacts in turns for each in contacts])
    secret = [line for line in answer if line not in thread.turns[0].sent]
    given = _sort(turns, secret, reworded)
    _attach(task, thread, turns, given, network=network)
    task.checks += _caveats(given, thread, network=network)
    if 0 not in reworded:
        withheld = [each for each in given.withheld if any(each is first for first in turns[0])]
        task.checks += opener_caveats(thread, evidence.path_map, answer, given.by_turn[0], withheld)
    files = {each.source for readings in given.by_turn for each in readings if isinstance(each.action, Read)}
    task.checks += tool_caveats(thread, evidence.events, files)
    context, task.context = task.context, [_without_answer(exchange, secret) for exchange in task.context]
    if task.context != context:
        text = "Something that an earlier turn read from outside is withheld, as it holds the answer."
        task.checks.append(caveat("earlier_reading_withheld", text, _SAY_IT))


def _answer_in_reach(task: Task, evidence: Evidence, baseline: str, contacts: Sequence[Contact]) -> set[str]:
    """The lines that only the reference has, as far as a reading, an earlier turn or the opening command holds them."""
    assert task.reference
    lines, held = answer_lines(task.reference, evidence.repository, baseline), set[str]()
    texts = chain(
        (f"{each.source}\n{each.text}" for each in contacts if each.is_reading),
        (block for exchange in task.context for block in _BLOCK.findall(exchange.prompt)),
        [evidence.thread.turns[0].expansion or ""],
    )
    for text in texts if lines else ():
        held.update(_held(text, lines))
    return not_in_the_start(held, evidence.repository, baseline)


def _sort(turns: Sequence[Sequence[Contact]], answer: Collection[str], reworded: Collection[int]) -> SortedContacts:
    """Decide what each prompt is given.

    What a turn read once its work was done did not shape that work, but it may be what the next prompt is about.
    """
    given, left_over = SortedContacts(), list[Contact]()
    for index, contacts in enumerate(turns):
        news = first_news(contacts)  # it is still there only if an override kept the task from ending at it
        needed = [each for each in contacts if _is_needed(each) and each is not news]
        given.lacking += [news] if news else []
        given.lacking += [each for each in needed if not _is_replayable(each) or index in reworded]
        usable = [] if index in reworded else list(filter(_is_replayable, needed))
        kept = _fitted([each for each in usable if _is_safe(each, answer)])
        given.withheld += [each for each in usable if not any(each is other for other in kept)]
        extra = [] if index in reworded else [each for each in left_over if _is_safe(each, answer)]
        given.by_turn.append([*_fitted(extra), *kept])
        left_over = [each for each in contacts if each.stage == "after" and each.way != "status" and _has_text(each)]
    return given


def _attach(
    task: Task, thread: Thread, turns: Sequence[Sequence[Contact]], given: SortedContacts, *, network: bool
) -> None:
    """Add the readings to the prompts, and tell the contender, once it matters, where to leave its work."""
    is_told = False
    for index, (turn, readings) in enumerate(zip(thread.turns, given.by_turn, strict=True)):
        parts = [PREFACE, *_blocks(readings)] if readings else []
        went_out = any(each.channel == "command" or each.way == "send" for each in turns[index])
        if not is_told and (went_out or _ASKS_TO_DELIVER.search(turn.prompt)):
            parts.append(f"[{WITHOUT_ACCOUNTS if network else OFFLINE} {LEAVE_IT_HERE}]")
            is_told = True
        if parts:  # the turns of an opening may be sent as one prompt
            task.prompts[min(index, len(task.prompts) - 1)].attach("\n\n".join(parts))


def readings_and_plan(turn: Turn, path_map: PathMap) -> str:
    """What an earlier turn read from outside, and its plan, for the conversation so far. Empty if it had neither."""
    readings = [each for each in contacts_of(turn, path_map) if _has_text(each) and _is_safe(each, ())]
    blocks = _blocks(_fitted(readings))
    plans = [use.output for use in turn.actions if isinstance(use, Use) and use.kind == "plan" and use.output]
    parts = ["[What you then read from outside:]", *blocks] if blocks else []
    return "\n\n".join([*parts, *(f"[The plan that you put up:]\n\n{masked(plan)}" for plan in plans[-1:])])


def _without_answer(exchange: Exchange, answer: Collection[str]) -> Exchange:
    """An earlier turn, without those of its readings that hold the answer to the task."""
    prompt = _BLOCK.sub(lambda block: _WITHHELD if _held(block[0], answer) else block[0], exchange.prompt)
    return exchange if prompt == exchange.prompt else Exchange(prompt=prompt, reply=exchange.reply)


def _held(text: str, lines: Collection[str]) -> list[str]:
    """The lines that a text has, as they are or within a JSON string."""
    if lines and "\\" in text:
        text += _ESCAPED.sub(_unescaped, text)
    return [line for line in lines if line in text]


def _caveats(given: SortedContacts, thread: Thread, *, network: bool) -> Iterator[Check]:
    """Say what the replay is given, and what it must do without."""
    if sources := [_source(each)[:60] for readings in given.by_turn for each in readings]:
        topic = "It is sent with what the transcript recorded of what the agent read from outside"
        yield caveat_on("outside_given", topic, sources, "To send something else, give `overrides.prompts`.", "minor")
    skills = [each.name for readings in given.by_turn for each in readings if each.channel == "skill"]
    if skills := skills + [t.prompt.partition(" ")[0] for t in thread.turns if t.sent.startswith(_SKILL_COMMAND)]:
        topic = "The replay gets the instructions of these skills, but may lack their other files"
        yield caveat_on("skill_files", topic, skills, _SAY_IT, "minor")
    if given.withheld:
        topic = "Part of what it read from outside is withheld, as it is too long or holds the answer or a secret"
        yield caveat_on("outside_withheld", topic, (_source(each)[:60] for each in given.withheld), _SAY_IT)
    yield from _lacks(given.lacking, network=network)


def _lacks(lacking: Sequence[Contact], *, network: bool) -> Iterator[Check]:
    """One caveat for each channel through which the work got something that the replay does not."""
    topics = {
        "skill": ("used_skills", "It used skills that the replay may lack"),
        "mcp": ("used_mcp", "It used MCP servers in ways that the replay lacks"),
        "supplied": ("supplied_more", "The person supplied more than the prompts, which the replay lacks"),
        "file": ("named_files", "It read files outside the repository, which the replay lacks"),
        "command": ("needs_network", "It ran commands whose results the replay cannot be given"),
    }
    for channel, (code, topic) in topics.items():
        contacts = [each for each in lacking if each.channel == channel]
        if names := [each.name for each in contacts if not (network and each.way == "download")]:
            is_public = not network and any(each.way == "download" for each in contacts)
            yield caveat_on(
                code, topic, names, "Set `network`, so that it can download them." if is_public else _SAY_IT
            )
    if any(each.channel == "web" for each in lacking):
        yield caveat("used_web", "It used web search or fetched web pages, and the replay lacks the results.", _SAY_IT)
    if any(each.channel == "question" for each in lacking):
        text = "The person answered the agent's questions mid-turn, and the replay lacks the answers."
        yield caveat("answered_questions", text, _SAY_IT)


def _is_needed(contact: Contact) -> bool:
    """Whether the turn's work may rest on it."""
    if contact.is_work or contact.channel == "supplied":
        return True
    # With news cut off, these only show the old agent's own pull request and its passing checks.
    is_a_wait = contact.follows_delivery and contact.way in ("status", "checks", "feedback") and bool(contact.text)
    return contact.way != "send" and contact.stage != "after" and not is_a_wait


def _is_replayable(contact: Contact) -> bool:
    """Whether its recorded result can stand in for it. A server that is asked amid the work may tell of that work."""
    is_a_probe = (contact.stage, contact.way) == ("amid", "live") and not re.search("(?i)issue|ticket", contact.source)
    return _has_text(contact) and not is_a_probe


def _has_text(contact: Contact) -> bool:
    return contact.is_reading and bool(contact.text)


def _is_safe(contact: Contact, answer: Collection[str]) -> bool:
    """Whether a reading may be sent: it is not known to print a secret, and holds no line of the answer."""
    return not _PRINTS_A_SECRET.search(contact.source) and not _held(f"{contact.source}\n{contact.text}", answer)


def _fitted(readings: Sequence[Contact]) -> list[Contact]:
    """The shortest readings that fit together, in their order. A text that is repeated counts once."""
    room, fitting = MOST_GIVEN, set[str]()
    for text in sorted(dict.fromkeys(each.text for each in readings), key=len):
        room -= len(text) + LONGEST_SOURCE
        if room >= -LONGEST_SOURCE:
            fitting.add(text)
    return [each for each in readings if each.text in fitting]


def _blocks(readings: Sequence[Contact]) -> list[str]:
    sources = {each.text: _source(each) for each in readings}
    return [
        f'<recorded from="{escape(source, quote=False)}">\n{masked(text).replace("</recorded>", "")}\n</recorded>'
        for text, source in sources.items()
    ]


def _source(contact: Contact) -> str:
    return masked(" ".join(_CREDENTIALS.sub(r"\1…", contact.source).split()))[:LONGEST_SOURCE]


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": ""}.get(code, code)
