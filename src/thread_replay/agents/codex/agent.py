"""Codex, driven through `codex app-server`: one server per run."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from thread_replay.agents.codex import variants
from thread_replay.agents.codex.account import describe
from thread_replay.agents.codex.session import CodexSession, open_session
from thread_replay.agents.codex.settings import CodexSettings
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.agents.settings import AgentSettings
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo


class Codex:
    settings: AgentSettings = CodexSettings()

    async def describe(self, caller: Caller) -> AgentInfo:
        return await describe(caller)

    def session(self, assignment: Assignment) -> AbstractAsyncContextManager[CodexSession]:
        return open_session(assignment)

    def mcp_servers(self, caller: Caller, repo: Path | None) -> McpServers:
        return variants.mcp_servers(caller, repo)

    async def given(self, assignment: Assignment) -> Given:
        return await variants.given(assignment)
