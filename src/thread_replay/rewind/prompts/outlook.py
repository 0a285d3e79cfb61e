"""What each way of treating follow-ups would replay of a thread, worked out without its repository."""

from dataclasses import dataclass
from typing import get_args

from thread_replay.agents.transcripts.actions import Edit
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.history.expected_usage import expected_usage
from thread_replay.records.tasks import FollowUps
from thread_replay.records.tokens import Tokens
from thread_replay.rewind.chunks import up_to
from thread_replay.rewind.prompts.follow_ups import cut_for, dependent_turns
from thread_replay.rewind.prompts.plans import hands_over_a_plan


@dataclass(frozen=True)
class Outlook:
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
