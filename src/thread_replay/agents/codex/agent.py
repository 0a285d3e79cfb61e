"""Codex, driven through `codex app-server`: one server per run."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from thread_replay.agents.base import Agent
from thread_replay.agents.codex import wire
from thread_replay.agents.codex.account import describe
from thread_replay.agents.codex.binary import find_codex
from thread_replay.agents.codex.sandbox import run_sealed, sealed_server
from thread_replay.agents.codex.session import CodexSession, open_session
from thread_replay.agents.codex.settings import CodexSettings
from thread_replay.agents.codex.threads import as_items, open_thread, thread_params
from thread_replay.agents.codex.token_budget import TokenBudget
from thread_replay.agents.connection import Message
from thread_replay.agents.protocol import Assignment, Given, McpServers
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentInfo, ModelChoice
from thread_replay.records.tasks import Exchange
from thread_replay.records.usage import Price
from thread_replay.workspace.sandbox.seal import Seal


class Codex(Agent):
    login_command = "codex login"
    settings = CodexSettings()
    provider_on_harbor = "openai"
    always_loads_home_instructions = True

    def program(self, caller: Caller) -> Path:
        return find_codex(caller)

    async def describe(self, caller: Caller) -> AgentInfo:
        return await describe(caller)

    def session(self, assignment: Assignment) -> AbstractAsyncContextManager[CodexSession]:
        return open_session(assignment)

    async def try_command(self, caller: Caller, seal: Seal, command: str, seconds: float) -> str:
        return (await run_sealed(caller, seal, command, seconds)).output

    def options_on_harbor(self, model: ModelChoice, price: Price, budget_usd: float) -> dict[str, object]:
        budget = TokenBudget(price)
        budget.begin(budget_usd)
        config = {
            "analytics": {"enabled": False},
            "check_for_update_on_startup": False,
            "project_doc_fallback_filenames": ["CLAUDE.md"],
            "features": {"rollout_budget": budget.config(quiet=False)},
        }
        return {"reasoning_effort": model.effort, "config": config}

    def mcp_servers(self, caller: Caller, repo: Path | None) -> McpServers:
        return dict(caller.codex_config().get("mcp_servers", {}))

    async def given(self, assignment: Assignment) -> Given:
        """Add a message to a new thread, which makes Codex report all that would precede the first prompt."""
        texts: list[str] = []

        def notice(method: str, params: Message) -> None:
            if method == "rawResponseItem/completed":
                texts.extend(part.get("text", "") for part in params["item"].get("content") or [])

        async with sealed_server(assignment.caller, assignment.seal, assignment.observe) as server:
            instructions = CodexSession(server, assignment).instructions
            server.on_notification = notice
            params = await thread_params(server, assignment, instructions) | {"ephemeral": True}
            thread = {"threadId": await open_thread(server, "thread/start", params)}
            items = as_items([Exchange(prompt=".", reply="")])
            await server.request("thread/inject_items", thread | {"items": items}, wire.Wire)
            asked = thread | {"detail": "toolsAndAuthOnly"}
            servers = await server.request("mcpServerStatus/list", asked, wire.ListMcpServerStatusResponse)
        instructed = any(instructions.strip() in text for text in texts)
        return Given(instructed, {each.name for each in servers.data if each.tools})

    def home_files(self, caller: Caller) -> list[Path]:
        return [caller.codex_home / "AGENTS.override.md", caller.codex_home / "AGENTS.md"]


AGENT = Codex("codex")
