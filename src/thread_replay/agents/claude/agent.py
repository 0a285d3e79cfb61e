"""Claude Code, driven through its stream-json protocol: one process per run."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from thread_replay.agents.base import Agent
from thread_replay.agents.claude.account import NO_EFFORT, describe
from thread_replay.agents.claude.login import UserConfig
from thread_replay.agents.claude.process import find_claude
from thread_replay.agents.claude.session import ClaudeSession, open_session
from thread_replay.agents.claude.settings import ClaudeSettings
from thread_replay.agents.claude.shell_probe import run_in_shell
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice
from thread_replay.records.usage import Price
from thread_replay.workspace.sandbox.seal import Seal


class ClaudeCode(Agent):
    login_command = "claude auth login"
    settings = ClaudeSettings()
    provider_on_harbor = "anthropic"

    def program(self, caller: Caller) -> Path:
        return find_claude(caller)

    async def describe(self, caller: Caller) -> AgentInfo:
        return await describe(caller)

    def session(self, assignment: Assignment) -> AbstractAsyncContextManager[ClaudeSession]:
        return open_session(assignment)

    async def try_command(self, caller: Caller, seal: Seal, command: str, seconds: float) -> str | None:
        return await run_in_shell(caller, seal, command, seconds)

    def options_on_harbor(self, model: ModelChoice, price: Price, budget_usd: float) -> dict[str, object]:
        effort = {} if model.effort == NO_EFFORT else {"reasoning_effort": model.effort}
        return {"max_budget_usd": f"{budget_usd:.2f}", **effort}

    def mcp_servers(self, caller: Caller, repo: Path | None) -> McpServers:
        """The servers that `claude mcp add` saved for the person, or for this repository."""
        config = UserConfig.of(caller)
        project = config.projects.get(str(repo))
        return config.mcp_servers | (project.mcp_servers if project else {})

    async def given(self, assignment: Assignment) -> Given:
        """Measure the system prompt before and after it is given instructions: Claude Code shows only its size."""
        async with open_session(assignment) as session:
            before = await session.context_usage()
            await session.begin(None)
            after = await session.context_usage()
        instructed = after.system_prompt_tokens > before.system_prompt_tokens or not session.instructions
        return Given(instructed, {tool.server_name for tool in after.mcp_tools})

    def home_files(self, caller: Caller) -> list[Path]:
        return [caller.agent_homes["claude"] / "CLAUDE.md"]


AGENT = ClaudeCode("claude")
