"""What a variant needs of Claude Code: the user's MCP servers, and proof of what a model would be sent."""

from pathlib import Path

from pydantic import Field, JsonValue, ValidationError

from thread_replay.agents.claude import wire
from thread_replay.agents.claude.session import open_session
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.text import read_text


class _Scope(wire.Wire):
    mcp_servers: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)


class _Config(_Scope):
    projects: dict[str, _Scope] = Field(default_factory=dict)


def mcp_servers(caller: Caller, repo: Path | None) -> McpServers:
    """Those that `claude mcp add` saved for the user, or for this repository."""
    path = (caller.claude_home if caller.env.get("CLAUDE_CONFIG_DIR") else caller.home) / ".claude.json"
    try:
        config = _Config.model_validate_json(read_text(path))
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError, ValidationError):  # a validation error's text quotes the input, which may be a key
        raise Refusal(f"{path} cannot be read.", "Repair it; `claude doctor` checks it.") from None
    return config.mcp_servers | config.projects.get(str(repo), _Scope()).mcp_servers


async def given(assignment: Assignment) -> Given:
    """Claude Code shows only the size of its system prompt, which instructions must therefore make grow."""
    async with open_session(assignment) as session:
        before = await session.context_usage()
        await session.begin(None)
        after = await session.context_usage()
    instructed = after.system_prompt_tokens > before.system_prompt_tokens or not session.instructions
    return Given(instructed, {tool.server_name for tool in after.mcp_tools})
