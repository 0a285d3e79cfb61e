"""What a variant needs of Codex: the user's MCP servers, and proof of what a model would be sent."""

from pathlib import Path
from typing import Any

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.sandbox import sealed_server
from thread_replay.agents.codex.session import open_thread, thread_params
from thread_replay.agents.project_docs import INSTRUCTION_FILES, standing_instructions
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.records.caller import Caller


def mcp_servers(caller: Caller, repo: Path | None) -> McpServers:
    return dict(caller.codex_config().get("mcp_servers", {}))


async def given(assignment: Assignment) -> Given:
    """Adding a message to a new thread makes Codex record, and report, all that would precede the first prompt."""
    texts: list[str] = []

    def notice(method: str, params: dict[str, Any]) -> None:
        if method == "rawResponseItem/completed":
            texts.extend(part.get("text", "") for part in params["item"].get("content") or [])

    async with sealed_server(assignment.caller, assignment.seal, assignment.observe) as server:
        server.on_notification = notice
        params = await thread_params(server, assignment) | {"ephemeral": True}
        thread = {"threadId": await open_thread(server, "thread/start", params)}
        message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "."}]}
        await server.request("thread/inject_items", thread | {"items": [message]}, wire.Wire)
        asked = thread | {"detail": "toolsAndAuthOnly"}
        servers = await server.request("mcpServerStatus/list", asked, wire.ListMcpServerStatusResponse)
    instructions = standing_instructions(assignment, INSTRUCTION_FILES).strip()
    return Given(any(instructions in text for text in texts), {each.name for each in servers.data if each.tools})
