"""Decide which turns a task keeps under each way of treating follow-ups, and how the later prompts read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

from thread_replay.agents.transcripts.actions import Edit
from thread_replay.agents.transcripts.threads import Thread, Turn
from thread_replay.history.expected_usage import expected_usage
from thread_replay.records.tasks import Check, FollowUps
from thread_replay.records.tokens import Tokens
from thread_replay.rewind.chunks import up_to
from thread_replay.rewind.prompts.plans import hands_over_a_plan
from thread_replay.rewind.readiness.checks import caveat, listed

MOST_FOLLOW_UPS = 15
"""That a simulated user carries."""
QUOTE_REMOVED = "[a line that the earlier agent wrote]"
SHORTEST_QUOTE = 12

_ITEM = r"(\#?\d{1,2}|[a-d]\))"
_NO_COUNT = r"(?=\s*($|[,:;!?+&)]|\.(?!\w)|(and|or|first|then|too|for|but|please|now|only|is|seems|sounds|looks)\b))"
_PICKS = re.compile(
    rf"""^\W*((ok(ay)?|yes|yeah|yep|sure|just|only)\W+)*({_ITEM}|[a-d]\W*$){_NO_COUNT}(?!\.\s)
    | \b(option|approach|suggestion|alternative|finding|item|point|number)s?\ \#?([a-d](?!\ \w{{4}})|\d{{1,2}})\b
    | \b(do|fix|address|try|tackle|implement|skip|apply|go\ (with|for))\s+{_ITEM}{_NO_COUNT}
    | \bthe\ (first|second|third|last)\ (one|two|option|approach|suggestion|idea)\b | \bthe\ (former|latter)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LIST = re.compile(r"^\W*(option )?[1a][.):]\W|\s\(?[1a]\)\s|\s1\.\s", re.IGNORECASE | re.MULTILINE)
_ANSWERS = re.compile(
    r"""^\W*(y|yes|yep|yeah|no|nope|sure|agreed|correct|both|go\ ahead|do\ (it|that|both)|sounds\ good|lgtm|[a-d1-9])
        ([.,!:)]|\s*$|\ (please|and|but|do|go|let)\b)
    | \b(go\ with|do|fix|address)\ (that|those)\b
    | \byou('ve|\ have|\ just)?
      \ (said|suggested|proposed|mentioned|recommended|listed|wrote|added|changed|broke|missed|forgot)
    | \byour\ (plan|suggestion|proposal|recommendation|last|previous)
    | \bwhy\ did\ you\b | \b(undo|revert)\ (that|this|it)\b | \bthat('s|\ is)\ (wrong|not)\b
    | \bstill\ (fail|brok|wrong|not|does)""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Cut:
    """Where a task ends in its thread, and why."""

    turns: int
    """How many are kept."""
    why: str = ""


def cut_for(turns: Sequence[Turn], follow_ups: FollowUps) -> Cut:
    """Return how many turns a task keeps under this way of treating follow-ups."""
    if follow_ups == "first":
        return Cut(_opening(turns), "only the opening request is replayed")
    if follow_ups == "adapted":
        for index in range(1, len(turns)):
            if index > MOST_FOLLOW_UPS:
                return Cut(index, f"a simulated user carries at most {MOST_FOLLOW_UPS} follow-ups")
            if _picks_from_old_reply(turns[:index], turns[index]):
                return Cut(
                    index, "that prompt picks from the old agent's reply, and to explain it would give that away"
                )
    return Cut(len(turns))


def _opening(turns: Sequence[Turn]) -> int:
    """Count the opening's turns: the first, any typed before the agent had begun, and the approval of its plan."""
    count = 1
    while count < len(turns):
        last = turns[count - 1]
        is_untouched = not (last.reply or last.ended_at or last.actions)
        if not (is_untouched or hands_over_a_plan(turns[count].prompt)):
            break
        count += 1
    return count


def _picks_from_old_reply(earlier: Sequence[Turn], turn: Turn) -> bool:
    """Whether a prompt picks from a list of the old agent's, as in "do 2 and 3"."""
    if turn.expansion or not _PICKS.search(turn.prompt[:200]) or hands_over_a_plan(turn.prompt):
        return False
    return bool(_LIST.search(earlier[-1].reply)) or not any(_LIST.search(each.prompt) for each in (*earlier, turn))


def dependent_turns(turns: Sequence[Turn]) -> list[int]:
    """The indexes of the turns that seem to answer the old agent. It is a guess from their wording, and misses some."""
    return [index for index, pair in enumerate(pairwise(turns), 1) if _answers(*pair)]


def _answers(earlier: Turn, turn: Turn) -> bool:
    was_asked = earlier.reply.rstrip(" \n*_").endswith("?") and len(turn.prompt.split()) <= 8
    words = turn.prompt[:500]
    return not turn.expansion and (was_asked or bool(_ANSWERS.search(words) or _PICKS.search(words)))


def verbatim_caveats(turns: Sequence[Turn], first: int) -> Iterator[Check]:
    """Yield a caveat for follow-ups that depend on the old replies. The turns are numbered from `first`."""
    if numbers := [first + index for index in dependent_turns(turns)]:
        subject = f"Prompts {listed(numbers)} seem" if numbers[1:] else f"Prompt {numbers[0]} seems"
        rest = "to depend on the old agent's reply, which a new model will not give."
        remedy = "Set `follow_ups` to `first` or `adapted`, or reword it in `overrides.prompts`."
        yield caveat("follow_ups_depend", f"{subject} {rest}", remedy, topic=f"Follow-ups seem {rest}")


def cut_caveats(turns: Sequence[Turn], cut: Cut, first: int, follow_ups: FollowUps) -> Iterator[Check]:
    """Yield the caveats for a task that ends before its thread does."""
    if cut.turns == len(turns):
        return
    message = f"It ends before prompt {first + cut.turns}, with the reference and cost up to there: {cut.why}."
    topic = f"It ends early, with the reference and cost up to there, as {cut.why.replace('that prompt', 'a prompt')}"
    yield caveat("ends_early", message, "To replay the later turns too, use `split_after`.", "minor", topic)
    if not turns[cut.turns - 1].is_finished:
        other = "`adapted` or `verbatim`" if follow_ups == "first" else "`verbatim`"
        message = "The person broke into the last turn that is kept, so its historical result is unfinished."
        yield caveat("unfinished", message, f"Set `follow_ups` to {other}, or choose another thread.", "unfit")


def without_quotes(text: str, earlier: Sequence[Turn]) -> str:
    """A follow-up without the lines that the person copied from the old agent's replies and edits."""
    own = "\n".join(turn.sent for turn in earlier)
    lines = {line.strip() for written in _written_in(earlier) for line in written.splitlines()}
    quoted = [line for line in lines if len(line) >= SHORTEST_QUOTE and line in text and line not in own]
    for line in sorted(quoted, key=lambda line: (-len(line), line)):
        text = text.replace(line, QUOTE_REMOVED)
    return text


def _written_in(turns: Sequence[Turn]) -> Iterator[str]:
    for turn in turns:
        yield turn.reply
        for edit in (action for action in turn.actions if isinstance(action, Edit)):
            changes = [(edit.before or "", edit.after or ""), *((each.old, each.new) for each in edit.replacements)]
            for old, new in changes:
                yield from set(new.splitlines()) - set(old.splitlines())


@dataclass(frozen=True)
class Outlook:
    """What each way of treating follow-ups would replay of a thread, worked out without its repository."""

    turns: dict[FollowUps, int]
    usage: dict[FollowUps, list[Tokens]]
    prompt_sizes: list[int]
    leans_on_old_replies: bool
    opening_is_enough: bool
    """The opening was finished, and made at least half of the thread's edits."""


def outlook_of(thread: Thread) -> Outlook:
    kept = {mode: up_to(thread, cut_for(thread.turns, mode).turns) for mode in get_args(FollowUps)}
    opening, later = kept["first"], thread.turns[1:]
    return Outlook(
        turns={mode: len(each.turns) for mode, each in kept.items()},
        usage={mode: expected_usage(each) for mode, each in kept.items()},
        prompt_sizes=[len(turn.sent) for turn in thread.turns],
        leans_on_old_replies=bool(dependent_turns(thread.turns)) or any(hands_over_a_plan(t.prompt) for t in later),
        opening_is_enough=opening.turns[-1].is_finished and 2 * _edits(opening) >= _edits(thread),
    )


def _edits(thread: Thread) -> int:
    return sum(isinstance(action, Edit) for action in thread.actions)
