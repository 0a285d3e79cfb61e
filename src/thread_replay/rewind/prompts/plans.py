"""Threads that were planned in plan mode. Both sides of a comparison pay for the planning, or neither does."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thread_replay.agents.transcripts.actions import Use
from thread_replay.agents.transcripts.threads import Thread, Turn, epoch
from thread_replay.records.tasks import Check, Reference
from thread_replay.records.tokens import Tokens
from thread_replay.rewind.readiness.checks import caveat

GO_AHEAD = "Implement the plan."
GIVEN_THE_PLAN = (
    "The contender is given the old model's plan, so this compares execution alone. Neither side pays for the planning."
)
_HOLDS_A_PLAN = re.compile(
    r"\s*(Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below)"
)
_POINTER = re.compile(r"\s*If you need specific details from before exiting plan mode[^\n]*")
BACKGROUND_SHARE = 1.2
"""An agent's own total passes its rows a little, by requests such as the one that names the thread."""


def hands_over_a_plan(prompt: str) -> bool:
    """Whether an agent's own program wrote this prompt, when the person approved a plan."""
    return prompt.strip() == GO_AHEAD or bool(_HOLDS_A_PLAN.match(prompt))


def without_pointer(prompt: str) -> str:
    """Remove the path of the planning transcript, which Claude Code ends a plan with and no replay can read."""
    return _POINTER.sub("", prompt) if _HOLDS_A_PLAN.match(prompt) else prompt


def without_planning(thread: Thread) -> Thread:
    """Return a thread that opens with a plan with only the requests that executed it, and any other as it is."""
    if not _HOLDS_A_PLAN.match(thread.turns[0].prompt):
        return thread
    requests = [each for each in thread.requests if not each.at or epoch(each.at) >= epoch(thread.started_at)]
    if len(requests) < len(thread.requests):
        first = replace(thread.turns[0], requests=[each for each in thread.turns[0].requests if each in requests])
        thread = replace(thread, turns=[first, *thread.turns[1:]])
    executed = Tokens.total(each.tokens for each in requests).all_input
    if thread.reported and Tokens.total(thread.reported.tokens.values()).all_input > BACKGROUND_SHARE * executed:
        return replace(thread, requests=requests, reported=None, lacks_requests=True)
    return replace(thread, requests=requests, reported=thread.reported if requests == thread.requests else None)


def plan_caveats(turns: Sequence[Turn], reference: Reference, *, sends_later_plans: bool) -> Iterator[Check]:
    """Yield the caveats for a task that is given a plan, or that only made one."""
    if _HOLDS_A_PLAN.match(turns[0].prompt):
        yield caveat(
            "given_the_plan",
            GIVEN_THE_PLAN,
            "To compare planning too, put the request in `overrides.prompts`.",
            "minor",
        )
    if sends_later_plans and any(_HOLDS_A_PLAN.match(turn.prompt) for turn in turns[1:]):
        message = "A follow-up gives the contender the old model's plan, after it may have done the work its own way."
        yield caveat(
            "later_plan", message, "Set `follow_ups` to `first` or `adapted`, so that each side follows its own plan."
        )
    if any(map(_proposes, turns)) and reference.basis == "reply":
        message = "It only planned. A contender is not in plan mode, and would pay for carrying the plan out too."
        yield caveat(
            "only_planned",
            message,
            "Replay the thread, or the later turns, in which the plan was carried out.",
            "unfit",
        )


def _proposes(turn: Turn) -> bool:
    return "<proposed_plan>" in turn.reply or any(
        isinstance(each, Use) and each.kind == "plan" for each in turn.actions
    )
