"""The usage to expect of a thread's replay: what was recorded, raised to what the thread evidently wrote."""

import math
from dataclasses import replace

from thread_replay.agents.transcripts.actions import Action, Command, Edit
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.engine.prices import AUTO_REVIEW
from thread_replay.records.tokens import Tokens

CHARACTERS_A_TOKEN = 2.5
"""Chosen on public threads, where fully counted responses of over 2,000 characters have a median of 2.2."""
MOST_CHARACTERS_A_TOKEN = 8


def expected_usage(thread: Thread) -> list[Tokens]:
    """Return one count for each request. Read the thread in detail, so that its edits and commands are known."""
    usage = [
        replace(request.tokens, output=max(request.tokens.output, _tokens(request.written)))
        if request.undercounted
        else request.tokens
        for request in thread.requests
        if request.model != AUTO_REVIEW  # a replay asks for no approvals
    ]
    counted = sum(tokens.output for tokens in usage)
    least = sum(tokens.output for tokens in thread.reported.tokens.values()) if thread.reported else 0
    written = sum(map(_size, thread.actions)) + sum(len(turn.reply) for turn in thread.turns)
    if written > 2_000 + MOST_CHARACTERS_A_TOKEN * counted:
        least = max(least, _tokens(written))
    if not usage or least <= counted:
        return usage
    each, rest = divmod(least - counted, len(usage))
    return [tokens + Tokens(output=each + (index < rest)) for index, tokens in enumerate(usage)]


def _tokens(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_A_TOKEN)


def _size(action: Action) -> int:
    if isinstance(action, Edit):
        return len(action.after or "") + sum(len(replacement.new) for replacement in action.replacements)
    return len(action.text) if isinstance(action, Command) else 0
