"""Codex threads that outlive their server, for a team: started with a tool of ours, steered, resumed and archived."""

import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.sandbox import sealed_server
from thread_replay.agents.codex.server import app_server
from thread_replay.agents.codex.session import CodexSession
from thread_replay.agents.codex.watchdog import watched
from thread_replay.agents.protocol import Assignment
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.secrets import masked
from thread_replay.storage.files import first_problem


@dataclass(frozen=True)
class Tool:
    """Something the model may ask of us. `call` gets the validated arguments, and may raise Refusal."""

    name: str
    description: str
    arguments: type[BaseModel]
    call: Callable[[Any], str]


class PersistentSession(CodexSession):
    """A session whose thread is kept. Another task may steer or interrupt it while `ask` is under way."""

    _given_up = False

    async def start_named(self, title: str, tool: Tool) -> None:
        schema = tool.arguments.model_json_schema()
        offered = {"type": "function", "name": tool.name, "description": tool.description, "inputSchema": schema}
        await self.start(dynamicTools=[offered])
        await self._server.request("thread/name/set", {"threadId": self.thread, "name": title}, wire.Wire)

    async def steer(self, text: str) -> bool:
        """Add to the running turn, to be read after the current request or tool. False when no turn is running."""
        await self._server.until(lambda: bool(self._turn or self._ended))
        content = [{"type": "text", "text": masked(text)}]
        params = {"threadId": self.thread, "expectedTurnId": self._turn, "input": content}
        try:
            await self._server.request("turn/steer", params, wire.Wire)
        except RunFailed:  # the turn is over, and `ask` says how it ended
            return False
        return True

    async def interrupt(self) -> None:
        """Give up on the request in flight, so that `ask` returns."""
        await self._server.until(lambda: bool(self._turn or self._ended))
        self._given_up = True
        await self._interrupt()

    def _conclude(self, turn: wire.Turn) -> None:
        given_up, self._given_up = self._given_up, False
        if turn.status == "interrupted" and given_up:
            self._count(None)
        else:
            super()._conclude(turn)


@asynccontextmanager
async def open_persistent(
    assignment: Assignment, title: str, tool: Tool, resume: str | None
) -> AsyncIterator[PersistentSession]:
    """Go on with the thread `resume`, which remembers its tool, or start a new one."""
    async with sealed_server(assignment.caller, assignment.seal, assignment.observe) as server, watched(server.pid):
        session = PersistentSession(server, assignment)
        server.serves["item/tool/call"] = partial(_call, tool)
        await (session.resume(resume) if resume else session.start_named(title, tool))
        try:
            yield session
        finally:
            await session.read_last_usage()


async def archive(caller: Caller, threads: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with app_server(caller, Path(folder), Path(folder), {}) as server:
            for thread in threads:
                try:
                    await server.request("thread/archive", {"threadId": thread}, wire.Wire)
                except RunFailed as error:
                    if "no rollout found" not in str(error):  # it had no turn, or is archived already
                        raise


def _call(tool: Tool, params: dict[str, Any]) -> object:
    asked = wire.DynamicToolCallParams.model_validate(params)
    try:
        text, success = tool.call(tool.arguments.model_validate(asked.arguments)), True
    except ValidationError as error:
        text, success = f"Bad argument {first_problem(error)}.", False
    except Refusal as refusal:
        text, success = str(refusal), False
    return {"success": success, "contentItems": [{"type": "inputText", "text": masked(text)}]}
