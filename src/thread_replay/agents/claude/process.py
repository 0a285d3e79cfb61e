"""Find the user's own Claude Code, and start it with a stream-json connection. It loads only their login."""

import json
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import anyio

from thread_replay.agents.claude import wire
from thread_replay.agents.claude.login import Login
from thread_replay.agents.connection import ANSWER_SECONDS, JsonLines
from thread_replay.errors import NotInstalled, Refusal, RunFailed
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller

W = TypeVar("W", bound=wire.Wire)
RETRIES = 4

_FLAGS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    "--include-partial-messages",  # only these carry a request's final output count
    "--restricted",  # reads no settings file but ours, and keeps the file tools in the working folders
    *("--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"),
)
_SWITCHED_OFF = (
    "ADVISOR_TOOL",  # this and the next three would spend on a model that the preview did not price
    "LEGACY_MODEL_REMAP",
    "MODEL_ACCESS_FALLBACK",
    "REFUSAL_FALLBACK",
    "FAST_MODE",
    "NONSTREAMING_FALLBACK",  # its requests send no stream events
    "BACKGROUND_TASKS",  # they start new requests after the turn
    "TERMINAL_TITLE",
    "AUTO_MEMORY",  # it may recall the historical answer
    "FILE_CHECKPOINTING",
    "IN_PROCESS_SHELL_READS",  # the operating system, not a check of paths, decides what a command reads
)
_ENV = {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF} | {
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "DISABLE_AUTOUPDATER": "1",
}

# When its input closes, Claude Code works on, and spends, until the turn ends. So its input passes through a relay
# that ends the process group should we die. The relay keeps the input open: its end would count as our leave to send a
# request that Claude Code is asking about. $0 is the private folder.
_TETHER = """
mkfifo "$0/input" || exit
exec 3<&0
(trap '' TERM; cat <&3; kill 0; sleep 3; rm -rf "$0"; kill -9 0) >"$0/input" &
exec "$@" <"$0/input" 3<&-
"""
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


@dataclass(frozen=True)
class Launch:
    cwd: Path
    settings: Mapping[str, object]
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)


class Connection(JsonLines):
    program = "Claude Code"

    async def request(self, subtype: str, answer: type[W], **fields: object) -> W:
        """Send a control request and wait for its answer. Other messages are dropped, so use it between turns."""
        request_id = await self.send_request(subtype, **fields)
        with anyio.move_on_after(ANSWER_SECONDS):
            while (response := (await self.receive()).get("response", {})).get("request_id") != request_id:
                pass
            if response["subtype"] != "success":
                raise RunFailed("agent", f"Claude Code refused {subtype}: {response.get('error')}")
            return answer.model_validate(response.get("response") or {})
        raise RunFailed("agent", f"Claude Code did not answer within {ANSWER_SECONDS} seconds.")

    async def send_request(self, subtype: str, **fields: object) -> str:
        request_id = new_id()
        await self.send(type="control_request", request_id=request_id, request={"subtype": subtype, **fields})
        return request_id


def private_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder with a short path, for the sandbox's sockets: their paths may have only about 100 bytes."""
    return tempfile.TemporaryDirectory(prefix="replay-", dir=Path("/tmp").resolve(), ignore_cleanup_errors=True)


@asynccontextmanager
async def connect(caller: Caller, login: Login, private: Path, launch: Launch) -> AsyncIterator[Connection]:
    settings = private / "settings.json"  # not on the command line, where other users could read a key helper
    settings.write_text(json.dumps({**login.settings, **launch.settings}))
    claude = [str(find_claude(caller)), *_FLAGS, f"--settings={settings}", *launch.flags]
    folders = {"TMPDIR": str(private), "CLAUDE_CODE_TMPDIR": str(private), "PWD": str(launch.cwd)}
    env = {"CLAUDE_CODE_MAX_RETRIES": str(RETRIES), **login.env, **_ENV, **folders, **launch.env}
    async with Connection.start(["/bin/sh", "-c", _TETHER, private, *claude], launch.cwd, env) as connection:
        yield connection
