"""Finding the user's own Claude Code."""

import shutil
from pathlib import Path

from thread_replay.errors import NotInstalled, Refusal
from thread_replay.records.caller import Caller

_INSTALLED = ("~/.local/bin/claude", "~/.claude/local/claude", "/opt/homebrew/bin/claude")


def find_claude(caller: Caller) -> Path:
    if given := caller.env.get("CLAUDE_CLI_PATH"):
        if not shutil.which(caller.path(given)):
            cause = f"Claude Code was not found at CLAUDE_CLI_PATH ({given})."
            raise Refusal(cause, "Correct or unset that variable.")
        return caller.path(given)
    for candidate in (shutil.which("claude", path=caller.env.get("PATH", "")), *_INSTALLED):
        if candidate and shutil.which(caller.path(candidate)):
            return caller.path(candidate)
    remedy = "Install it (npm install -g @anthropic-ai/claude-code), or set CLAUDE_CLI_PATH."
    raise NotInstalled("Claude Code was not found.", remedy)
