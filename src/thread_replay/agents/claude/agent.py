"""Claude Code, driven through its stream-json protocol: one process per run."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from thread_replay.agents.claude import variants
from thread_replay.agents.claude.account import describe
from thread_replay.agents.claude.session import ClaudeSession, open_session
from thread_replay.agents.claude.settings import ClaudeSettings
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.agents.settings import AgentSettings
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo


class ClaudeCode:
    settings: AgentSettings = ClaudeSettings()

    async def describe(self, caller: Caller) -> AgentInfo:
        return await describe(caller)

    def session(self, assignment: Assignment) -> AbstractAsyncContextManager[ClaudeSession]:
        return open_session(assignment)

    def mcp_servers(self, caller: Caller, repo: Path | None) -> McpServers:
        return variants.mcp_servers(caller, repo)

    async def given(self, assignment: Assignment) -> Given:
        return await variants.given(assignment)
