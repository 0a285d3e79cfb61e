"""A JSON-RPC connection to one `codex app-server`.

It has no reader task: whoever waits for an answer or a turn reads the stream, and passes on what else arrives. Two
tasks may wait at once.
"""

import json
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any, TypeVar

import anyio
from anyio.abc import Process
from pydantic import Field

from thread_replay import __version__
from thread_replay.agents.codex import wire
from thread_replay.agents.codex.binary import find_codex
from thread_replay.agents.codex.login import kept_fresh
from thread_replay.agents.connection import ANSWER_SECONDS, JsonLines
from thread_replay.agents.protocol import Observer, Spawned
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller

W = TypeVar("W", bound=wire.Wire)

# Given on the command line, because plugins would start, and this plugin recurse, before any thread does.
_QUIET = {"features.plugins": False, "features.apps": False, "features.hooks": False}
_UNWANTED = (
    "item/agentMessage/delta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "item/commandExecution/outputDelta",
    "turn/diff/updated",
)


class Message(wire.Wire):
    id: int | str | None = None
    method: str | None = None
    params: dict[str, Any] | None = None
    result: Any = None
    error: dict[str, Any] | None = None


class AuthStatus(wire.Wire):
    """The answer to `getAuthStatus`, which Codex serves but leaves out of its schema."""

    auth_method: str | None = None
    auth_token: str | None = Field(None, repr=False)


class AppServer(JsonLines):
    program = "Codex"

    def __init__(self, process: Process, stderr: IO[bytes]) -> None:
        super().__init__(process, stderr)
        self._ids = count(1)
        self._answers: dict[int | str | None, Message] = {}
        self._reading = anyio.Lock()
        self.version = "unknown"
        self.serves: dict[str, Callable[[dict[str, Any]], object]] = {}
        """What answers Codex's own requests, by method."""
        self.on_notification: Callable[[str, dict[str, Any]], None] = lambda method, params: None

    async def request(self, method: str, params: Mapping[str, object] | None, answer: type[W]) -> W:
        request_id = next(self._ids)
        await self.send(id=request_id, method=method, params=params)
        await self.until(lambda: request_id in self._answers)
        message = self._answers.pop(request_id)
        if message.error:
            raise RunFailed("agent", f"Codex refused {method}: {message.error.get('message')}")
        return answer.model_validate(message.result or {})

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            async with self._reading:
                if not condition():  # the other reader may have met it
                    await self._receive()

    async def _receive(self) -> None:
        message = Message.model_validate(await self.receive())
        if message.method is None:
            self._answers[message.id] = message
        elif message.id is None:
            self.on_notification(message.method, message.params or {})
        elif serve := self.serves.get(message.method):
            await self.send(id=message.id, result=serve(message.params or {}))
        else:
            # Nobody is there to answer a question or give an approval.
            await self.send(id=message.id, error={"code": -32601, "message": "No user is present."})

    async def initialize(self) -> None:
        hello = {
            "clientInfo": {"name": "thread_replay", "version": __version__},
            "capabilities": {"experimentalApi": True, "optOutNotificationMethods": _UNWANTED},
        }
        answer = await self.request("initialize", hello, wire.InitializeResponse)
        self.version = answer.user_agent.partition("/")[2].partition(" ")[0]
        await self.send(method="initialized")


@asynccontextmanager
async def app_server(
    caller: Caller,
    cwd: Path,
    temporary: Path,
    config: Mapping[str, object],
    observe: Observer | None = None,
) -> AsyncIterator[AppServer]:
    """Start Codex with the caller's home and login. Should we die, it sees its input close and exits."""
    async with (
        kept_fresh(caller, partial(_access_token, caller)),
        _connect(caller, cwd, temporary, config, observe) as server,
    ):
        yield server


async def _access_token(caller: Caller, renew: bool) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        async with _connect(caller, Path(folder), Path(folder), {}, None) as server:
            status = await server.request("getAuthStatus", {"includeToken": True, "refreshToken": renew}, AuthStatus)
    return status.auth_token if status.auth_method == "chatgpt" else None


@asynccontextmanager
async def _connect(
    caller: Caller,
    cwd: Path,
    temporary: Path,
    config: Mapping[str, object],
    observe: Observer | None,
) -> AsyncIterator[AppServer]:
    overrides = [word for key, value in {**_QUIET, **config}.items() for word in ("-c", f"{key}={_toml(value)}")]
    command = [str(find_codex(caller)), *overrides, "app-server"]
    env = caller.env | {"CODEX_HOME": str(caller.codex_home), "TMPDIR": str(temporary), "PWD": str(cwd)}
    async with AppServer.start(command, cwd, env) as server:
        if observe:
            observe(Spawned(server.pid))
        with anyio.move_on_after(ANSWER_SECONDS) as waiting:
            await server.initialize()
        if waiting.cancelled_caught:
            raise RunFailed("agent", f"Codex did not answer within {ANSWER_SECONDS} seconds of starting.")
        yield server


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_toml(str(key))}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
