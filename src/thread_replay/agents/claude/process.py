"""A stream-json connection to one Claude Code process, which loads nothing of the user's but the login."""

import json
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from thread_replay.agents.claude import wire
from thread_replay.agents.claude.binary import find_claude
from thread_replay.agents.claude.login import Login
from thread_replay.errors import RunFailed
from thread_replay.records.base import new_id
from thread_replay.records.caller import Caller
from thread_replay.workspace.processes import child_process

W = TypeVar("W", bound=wire.Wire)
Message = dict[str, Any]
LONGEST_MESSAGE = 256 * 2**20
ANSWER_SECONDS = 90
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


@dataclass(frozen=True)
class Launch:
    cwd: Path
    settings: Mapping[str, object]
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    wrapper: Sequence[str] = ()


class Connection:
    def __init__(self, process: Process, stderr: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self._stdin = process.stdin
        self._stdout = BufferedByteReceiveStream(process.stdout)
        self._stderr = stderr

    async def request(self, subtype: str, answer: type[W], **fields: object) -> W:
        """Only between turns: other messages that arrive meanwhile are dropped."""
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

    async def send(self, **message: object) -> None:
        try:
            await self._stdin.send(json.dumps(message).encode() + b"\n")
        except (anyio.BrokenResourceError, OSError) as error:
            raise self._gone() from error

    async def receive(self) -> Message:
        try:
            line = await self._stdout.receive_until(b"\n", LONGEST_MESSAGE)
        except (anyio.IncompleteRead, anyio.DelimiterNotFound) as error:
            raise self._gone() from error
        # Output that was cut inside a character holds half a surrogate pair, which no file could store.
        return _whole(json.loads(line)) if line.startswith(b"{") else {}

    def _gone(self) -> RunFailed:
        self._stderr.seek(0)
        lines = self._stderr.read().decode(errors="replace").splitlines()
        said = " ".join(line.strip() for line in lines if not line.startswith("⚠")).strip()[-500:]
        return RunFailed("agent", f"Claude Code exited unexpectedly. {said}".strip())


def private_folder() -> tempfile.TemporaryDirectory[str]:
    """The sandbox's sockets go here. Their paths may have about 100 bytes, which a workspace's would exceed."""
    return tempfile.TemporaryDirectory(prefix="replay-", dir=Path("/tmp").resolve(), ignore_cleanup_errors=True)


@asynccontextmanager
async def connect(caller: Caller, login: Login, private: Path, launch: Launch) -> AsyncIterator[Connection]:
    settings = private / "settings.json"  # not on the command line, where other users could read a key helper
    settings.write_text(json.dumps({**login.settings, **launch.settings}))
    claude = [*launch.wrapper, str(find_claude(caller)), *_FLAGS, f"--settings={settings}", *launch.flags]
    folders = {"TMPDIR": str(private), "CLAUDE_CODE_TMPDIR": str(private), "PWD": str(launch.cwd)}
    env = {"CLAUDE_CODE_MAX_RETRIES": str(RETRIES), **login.env, **_ENV, **folders, **launch.env}
    async with AsyncExitStack() as stack:
        stderr = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        child = child_process(["/bin/sh", "-c", _TETHER, private, *claude], cwd=launch.cwd, env=env, stderr=stderr)
        try:
            process = await stack.enter_async_context(child)
        except OSError as error:
            raise RunFailed("agent", f"Claude Code could not be started: {error}") from error
        yield Connection(process, stderr)


def _whole(message: Message) -> Message:
    return dict(json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace")))
