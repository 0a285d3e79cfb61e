"""Keep a task out of the verdict if its opening request points at something that the replay is not given."""

import re
from collections.abc import Collection, Iterator, Sequence

from thread_replay.agents.transcripts.threads import Thread, Turn
from thread_replay.records.tasks import Check
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.outside.contacts import Contact, outside_documents
from thread_replay.rewind.prompts.plans import hands_over_a_plan
from thread_replay.rewind.readiness.checks import caveat

FEW_WORDS = 30
"""A request that is shorter than this, and points elsewhere, is taken to say too little by itself."""

_ADDRESS = r"""https?://(?!localhost|127\.0\.0\.1)[^\s<>()\[\]"'`]+"""
_LINK = re.compile(rf"""\[[^][\n]*]\(<?({_ADDRESS})>?(?: "[^"]*")?\)|({_ADDRESS})""")
_TRACKED = re.compile(
    rf"""{_ADDRESS}/(issues?|pull|merge_requests|discussions|browse|actions/runs)/[\w-]+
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
_BARE_COMMAND = re.compile(r"\s*([/$][a-z][\w:-]*|\[\$[a-z][\w:-]*]\([^)\n]*\))\s*$")


def opener_caveats(
    thread: Thread, path_map: PathMap, answer: Collection[str], given: Sequence[Contact], withheld: Sequence[Contact]
) -> Iterator[Check]:
    """Yield a caveat if the opening request holds the answer, or cannot be understood without what is lacking.

    `answer` holds the lines that only the reference has. The contacts are those of the first turn.
    """
    turn = thread.turns[0]
    if turn.expansion and any(line in turn.expansion and line not in turn.prompt for line in answer):
        yield _kept_out("The text that its opening command expanded to holds lines of the historical answer.")
    elif _is_short(turn) and (lacking := _out_of_reach(thread, path_map, given, withheld)):
        why = "what the transcript has of it is too long or holds the answer" if withheld else "the transcript lacks it"
        yield _kept_out(f"It opens with something that a new agent cannot reach: {lacking}, and {why}.")


def _out_of_reach(
    thread: Thread, path_map: PathMap, given: Sequence[Contact], withheld: Sequence[Contact]
) -> str | None:
    """What a short request cannot do without, and is not given."""
    turn, channels = thread.turns[0], {each.channel for each in given}
    if not thread.inherited and _CARRIES_ON.match(turn.prompt):
        return None if "supplied" in channels else "an earlier conversation"
    if not thread.inherited and not turn.expansion and _BARE_COMMAND.match(turn.prompt):
        return None if "skill" in channels else f"the command {turn.prompt.strip()}"
    if channels - {"skill", "question"} or hands_over_a_plan(turn.prompt):
        return None
    named = None if thread.inherited else _named_in(turn, path_map)  # an earlier turn may have read it
    return named or ("something outside the repository" if withheld and _ELSEWHERE.search(turn.sent) else None)


def _named_in(turn: Turn, path_map: PathMap) -> str | None:
    """The issue, document or page that a request consists of pointing at."""
    said = turn.sent if len(turn.sent.split()) < 2 * FEW_WORDS else turn.prompt
    if found := _TRACKED.search(said):
        return found[0]
    if (documents := outside_documents(said, path_map)) and not re.search(r"(?i)\b(write|save|create)\b", said):
        return documents[0]
    link = _LINK.search(said)
    return link[1] or link[2] if link and len(_LINK.sub("", said).split()) <= 4 else None


def _is_short(turn: Turn) -> bool:
    return len(_LINK.sub("", turn.prompt).split()) < FEW_WORDS


def _kept_out(text: str) -> Check:
    remedy = "Say what was wanted in `overrides.prompts`, or leave the thread out."
    return caveat("opener_out_of_reach", text, remedy, "unfit", "It opens with something that a new agent cannot reach")
