"""Opening requests that point at something which a sealed agent cannot reach.

The replay is given what the transcript recorded of it, where that holds none of the answer. Otherwise the task is kept
out of the verdict.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read, Use
from thread_replay.agents.transcripts.threads import Thread, Turn
from thread_replay.records.tasks import Check
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.prompts.plans import hands_over_a_plan
from thread_replay.rewind.readiness.checks import caveat, listed
from thread_replay.secrets import masked

MOST_SUPPLIED = 100_000
"""Characters."""
FEW_WORDS = 30
"""A request that is shorter than this, and points elsewhere, is taken to say too little by itself."""

_PREFACE = "You cannot reach what this request refers to. This is how it read at the time:"
_LINK = re.compile(r"https?://(?!localhost|127\.0\.0\.1)\S+")
_TRACKED = re.compile(
    r"""https?://\S+/(issues?|pull|merge_requests|discussions|browse|actions/runs)/[\w-]+
    | \b(?i:issue|PR|pull\ request|ticket|MR)\ \#?\d+ | (?i:\b(fix|close|resolve|address|implement|review)\w*)\ \#\d+\b
    | \b(?i:(PR|pull\ request)\ (comment|feedback)s?|comments?\ on\ the\ PR)\b""",
    re.VERBOSE,
)
_ELSEWHERE = re.compile(
    r"https?://|\b[A-Z]{2,6}-\d+\b|#\d+|\b(?i:PRs?|pull requests?|issues?|tickets?|CI|gh|comments?|feedback|build)\b"
)
_CARRIES_ON = re.compile(
    r"""\W*((please|ok(ay)?|now|yes|let'?s|can\ you)\W+)*
    ((continue|resume|proceed|carry\ on|go\ on|keep\ going|go\ ahead|try\ again|do\ it|yes|implement\ the\ plan)
      (\ (please|working|it|that|with\ (it|that|the\ (work|task|plan))))?\W*$
    | do\ \d\b | [^\n]{0,40}\bwhere\ (we|you|it|I)\ left\ off | [^\n]{0,40}\b(as|what)\ we\ (just\ )?discussed)""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE_COMMAND = re.compile(r"\s*[/$][a-z][\w:-]*\s*$")
_DOCUMENT = re.compile(r"(?<![\w:/.])~?/[\w./-]+\.(?:md|txt|pdf|log)\b")
_FETCHES = re.compile(r"\b(gh|glab) (api|\w+ (view|list|diff|checks|status))\b|\b(curl|wget) (?!.*(localhost|127\.0))")
_PRINTS = re.compile(r"(cat|sed -n|head|tail|nl) [^;&\n]*$")
_SENDS = re.compile(r"(-X|--method) ?(POST|PUT|PATCH|DELETE)|\bmutation\b|-[fF] body=|--data\b|\bauth\b")


@dataclass(frozen=True)
class Record:
    """What the old agent got from one place."""

    source: str
    text: str
    action: Action | None = None


@dataclass
class Opener:
    addition: str = ""
    """To follow the opening request."""
    supplied: list[Action] = field(default_factory=list)
    """The old agent's actions that the replay no longer needs to repeat."""
    checks: list[Check] = field(default_factory=list)


def complete_opener(thread: Thread, path_map: PathMap, answer: Collection[str]) -> Opener:
    """`answer` holds the lines that only the reference has."""
    turn = thread.turns[0]
    if turn.expansion and any(line in turn.expansion and line not in turn.prompt for line in answer):
        return _kept_out("The text that its opening command expanded to holds lines of the historical answer.")
    if hands_over_a_plan(turn.prompt) and not _CARRIES_ON.match(turn.prompt):
        return Opener()
    records = [each for each in _records(thread, path_map) if each.text.strip()]
    secret = [line for line in answer if line not in turn.sent]
    usable = [each for each in records if not any(line in each.text for line in secret)]
    while sum(len(each.text) for each in usable) > MOST_SUPPLIED:
        usable.remove(max(usable, key=lambda each: len(each.text)))
    lacking = _needs(thread, path_map) or (records and _is_short(turn) and "something outside the repository")
    if lacking and not usable:
        why = "what the transcript has of it is too long or holds the answer" if records else "the transcript lacks it"
        return _kept_out(f"It opens with something that a new agent cannot reach: {lacking}, and {why}.")
    if not usable:
        return Opener()
    sources = listed(" ".join(each.source.split())[:60] for each in usable)
    message = f"Its opening request is sent with what the transcript recorded of what it refers to: {sources}."
    checks = [caveat("opener_completed", message, "To send something else, give the override `prompts`.", "minor")]
    if len(usable) < len(records):
        message = "Part of what its opening request refers to is withheld, since it is too long or holds the answer."
        checks.append(caveat("opener_withheld", message, "Put what the agent needs of it into the override `prompts`."))
    blocks = dict.fromkeys(f"--- {each.source} ---\n{each.text.strip()}" for each in usable)
    addition = masked("\n\n".join(["", _PREFACE, *blocks]))
    return Opener(addition, [each.action for each in usable if each.action], checks)


def _kept_out(message: str) -> Opener:
    remedy = "Say what was wanted in the override `prompts`, or leave the thread out."
    return Opener(
        checks=[
            caveat(
                "opener_out_of_reach", message, remedy, "unfit", "It opens with something that a new agent cannot reach"
            )
        ]
    )


def _is_short(turn: Turn) -> bool:
    return len(_LINK.sub("", turn.prompt).split()) < FEW_WORDS


def _needs(thread: Thread, path_map: PathMap) -> str | None:
    """What the request cannot do without, going by its words alone."""
    turn = thread.turns[0]
    if thread.inherited or not _is_short(turn):  # earlier turns are given as context
        return None
    if _CARRIES_ON.match(turn.prompt):
        return "an earlier conversation"
    if not turn.expansion and _BARE_COMMAND.match(turn.prompt):
        return f"the command {turn.prompt.strip()}"
    said = turn.sent if len(turn.sent.split()) < 2 * FEW_WORDS else turn.prompt
    if found := _TRACKED.search(said):
        return found[0]
    if (documents := _outside_documents(said, path_map)) and not re.search(r"(?i)\b(write|save|create)\b", said):
        return documents[0]
    link = _LINK.search(said)
    return link[0] if link and len(_LINK.sub("", said).split()) <= 4 else None


def _outside_documents(text: str, path_map: PathMap) -> list[str]:
    in_repository = f"/{path_map.root.name}/"  # a path from ~ cannot be resolved without the home of the time
    return [path for path in _DOCUMENT.findall(text) if in_repository not in path and path_map.relative(path) is None]


def _records(thread: Thread, path_map: PathMap) -> Iterator[Record]:
    """Only from before the old agent's first edit, since what it fetched later may reflect its work."""
    turn = thread.turns[0]
    if thread.summary and not thread.inherited:
        yield Record("the conversation before, in summary", thread.summary)
    points_elsewhere = bool(_ELSEWHERE.search(turn.sent))
    documents = [path.removeprefix("~") for path in _outside_documents(turn.sent, path_map)]
    for action in takewhile(lambda a: not (isinstance(a, Edit) and path_map.relative(a.path)), turn.actions):
        match action:
            case Command(text=text, succeeded=True) if _PRINTS.match(text) and any(each in text for each in documents):
                yield Record(text, action.output, action)
            case Command(text=text, succeeded=True) if points_elsewhere:
                if _FETCHES.search(text) and not _SENDS.search(text):
                    yield Record(text, action.output, action)
            case Use(kind="mcp") if points_elsewhere and _names_its_subject(action, turn):
                yield Record(f"{action.name} {action.subject}", action.output, action)
            case Use(kind="web", subject=address) if address and address.rstrip("/") in turn.sent:
                yield Record(address, action.output, action)
            case Use(kind="skill", name=name) if name and name in turn.sent:
                yield Record(f"the skill {name}", action.output, action)
            case Read(path=path) if path_map.relative(path) is None and _names_the_file(path, turn):
                yield Record(path, action.text, action)


def _names_its_subject(use: Use, turn: Turn) -> bool:
    """Whether the call was about a number or a ticket that the request names."""
    return not set(re.findall(r"[A-Z]*-?\d+", use.subject)).isdisjoint(re.findall(r"[A-Z]*-?\d+", turn.prompt))


def _names_the_file(path: str, turn: Turn) -> bool:
    return "/".join(path.split("/")[-2:]) in turn.sent
