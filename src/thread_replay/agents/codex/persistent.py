"""Codex threads that outlive their server: started with tools of ours, resumed, and in the end archived."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.server import AppServer, app_server
from thread_replay.agents.protocol import PersistentThread, Tool
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.files import first_problem


async def open_persistent(server: AppServer, params: dict[str, object], persistent: PersistentThread) -> str:
    """Returns the thread's id. A resumed thread remembers its tools."""
    server.serves["item/tool/call"] = partial(_call, persistent.tools)
    if persistent.resume:
        await server.request("thread/resume", params | {"threadId": persistent.resume}, wire.Wire)
        return persistent.resume
    tools = [
        {
            "type": "function",
            "name": t.name,
            "description": t.description,
            "inputSchema": t.arguments.model_json_schema(),
        }
        for t in persistent.tools
    ]
    thread = (await server.request("thread/start", params | {"dynamicTools": tools}, wire.ThreadStartResponse)).thread
    await server.request("thread/name/set", {"threadId": thread.id, "name": persistent.title}, wire.Wire)
    return thread.id


async def archive(caller: Caller, threads: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with app_server(caller, Path(folder), Path(folder), {}) as server:
            for thread in threads:
                try:
                    await server.request("thread/archive", {"threadId": thread}, wire.Wire)
                except RunFailed as error:
                    if "no rollout found" not in str(error):  # it had no turn, or is archived already
                        raise


def _call(tools: Sequence[Tool], params: dict[str, Any]) -> object:
    asked = wire.DynamicToolCallParams.model_validate(params)
    tool = next(tool for tool in tools if tool.name == asked.tool)
    try:
        text, success = tool.call(tool.arguments.model_validate(asked.arguments)), True
    except ValidationError as error:
        text, success = f"Bad argument {first_problem(error)}.", False
    except Refusal as refusal:
        text, success = str(refusal), False
    return {"success": success, "contentItems": [{"type": "inputText", "text": text}]}
