"""One sealed Codex conversation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.blocked import BlockedCommands
from thread_replay.agents.codex.failures import failure
from thread_replay.agents.codex.sandbox import MANAGED, PROFILE, sealed_server
from thread_replay.agents.codex.server import AppServer
from thread_replay.agents.project_docs import standing_instructions
from thread_replay.agents.protocol import Activity, Allowance, Answered, Assignment, Lost, Prompted, Used, mcp_prefix
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Exchange, Prompt
from thread_replay.records.usage import Tokens
from thread_replay.sealing.user_shell import account_shell, matches

_THREAD_CONFIG = {
    "agents.enabled": False,  # subagents' usage is missing from the totals, and they outlive an interrupt
    "features.goals": False,  # a goal keeps making requests after its turn
    "features.memories": False,  # they may recall the historical answer
    "features.instant_interrupt": False,  # steering would cut the request in flight, which then reports no usage
    "features.sleep_tool": False,
    "features.unbounded_connection_retries": False,
    "features.image_generation": False,  # a ChatGPT login brings it, and its cost is not reported
    "include_permissions_instructions": False,  # both would list every entry of the user's home, in every request
    "include_environment_context": False,
    "notify": [],
    "web_search": "disabled",
    "skills.include_instructions": False,  # skills live in folders that the seal denies
    "project_doc_max_bytes": 0,  # see project_docs.py
}
# Any other feature that the user has switched on stays off: it may bring a tool that is not sealed or not metered.
_FEATURES_KEPT = (
    *("shell_tool", "unified_exec*", "code_mode*", "apply_patch*", "view_image", "network_proxy", "rollout_budget"),
    *("*websocket*", "*compression", "*compaction*", "*system_proxy*", "*auth*", "fast_mode", "personality"),
)
_FORBIDDEN_ITEMS = ("imageGeneration", "webSearch", "collabAgentToolCall")
_PROJECT_DOCS = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")

# A thread does not start without it, and no one is there to approve its tools.
_WANTED_SERVER = {"enabled": True, "required": True, "default_tools_approval_mode": "approve"}


class CodexSession:
    def __init__(self, server: AppServer, assignment: Assignment) -> None:
        self.thread = ""
        self.version: str | None = server.version
        self._server = server
        self._observe = assignment.observe
        self._blocked = BlockedCommands()
        self._counted = Tokens()
        self._reply = ""
        self._turn: str | None = None
        self._ended: wire.Turn | None = None
        server.on_notification = self._notice

    async def ask(self, prompt: Prompt, schema: dict[str, JsonValue] | None = None) -> str:
        self._reply, self._turn, self._ended = "", None, None
        content = [{"type": "text", "text": prompt.text}]
        content += [{"type": "localImage", "path": str(image)} for image in prompt.images]
        self._observe(Prompted(prompt.text))
        params = {"threadId": self.thread, "input": content, "outputSchema": schema}
        await self._server.request("turn/start", params, wire.TurnStartResponse)
        await self._server.until(lambda: self._ended is not None)
        assert self._ended
        self._conclude(self._ended)
        return self._reply

    def _conclude(self, turn: wire.Turn) -> None:
        if turn.status != "completed":
            raise failure(turn.error)

    def _notice(self, method: str, params: dict[str, Any]) -> None:
        match method:
            case "rawResponse/completed":
                usage = wire.RawResponseCompletedNotification.model_validate(params).usage
                self._count(usage.tokens if usage else None)
            case "thread/tokenUsage/updated":
                self._catch_up(wire.ThreadTokenUsageUpdatedNotification.model_validate(params).token_usage)
                self._observe(Answered())
            case "account/rateLimits/updated":
                used = wire.AccountRateLimitsUpdatedNotification.model_validate(params).rate_limits.used
                if used is not None:
                    self._observe(Allowance(used))
            case "item/started":
                self._started(wire.ItemStartedNotification.model_validate(params).item)
            case "item/completed":
                self._completed(wire.ItemCompletedNotification.model_validate(params).item)
            case "rawResponseItem/completed":
                for activity in self._blocked.revealed_by(params.get("item") or {}):
                    self._observe(activity)
            case "error":
                notice = wire.ErrorNotification.model_validate(params)
                if notice.will_retry:
                    self._observe(Activity("retry", notice.error.message))
                    if notice.error.broke_a_stream:
                        self._observe(Lost())
            case "model/rerouted":
                rerouted = wire.ModelReroutedNotification.model_validate(params)
                said = f"The provider answered with {rerouted.to_model}, so this is not {rerouted.from_model}'s work."
                raise RunFailed("rerouted", said)
            case "turn/started":
                self._turn = wire.TurnStartedNotification.model_validate(params).turn.id
            case "turn/completed":
                self._ended = wire.TurnCompletedNotification.model_validate(params).turn

    def _catch_up(self, usage: wire.ThreadTokenUsage) -> None:
        """The raw event is earlier, but it skips incomplete responses and resumed threads. The total has them."""
        if missed := usage.total.tokens.beyond(self._counted):
            self._count(missed)

    def _count(self, tokens: Tokens | None) -> None:
        self._counted += tokens or Tokens()
        self._observe(Used(tokens or None))

    def _started(self, item: wire.ThreadItem) -> None:
        if item.type in _FORBIDDEN_ITEMS:
            raise RunFailed("sandbox", f"Codex let the model use {item.type}, which a sealed run does not have.")
        if item.type == "commandExecution":
            self._blocked.announced(item.command or "")
            self._observe(Activity("command", item.command or ""))
        elif item.type == "fileChange":
            self._observe(Activity("edit", ", ".join(change.path for change in item.changes)))
        elif item.tool:
            self._observe(Activity("tool", (mcp_prefix(item.server) if item.server else "") + item.tool))

    def _completed(self, item: wire.ThreadItem) -> None:
        if item.type == "commandExecution":
            self._observe(Activity("output", item.aggregated_output or ""))
        elif item.type == "agentMessage" and item.text:
            self._reply = item.text
            self._observe(Activity("message", item.text))


@asynccontextmanager
async def open_session(assignment: Assignment) -> AsyncIterator[CodexSession]:
    async with sealed_server(assignment.caller, assignment.seal, assignment.observe) as server:
        session, params = CodexSession(server, assignment), await thread_params(server, assignment)
        session.thread = await open_thread(server, "thread/start", params | {"ephemeral": True})
        if assignment.context:
            items = [item for exchange in assignment.context for item in _as_items(exchange)]
            await server.request("thread/inject_items", {"threadId": session.thread, "items": items}, wire.Wire)
        yield session


async def open_thread(server: AppServer, method: str, params: dict[str, object]) -> str:
    """Start or resume a thread, and return its id. Managed settings can put another profile in place of the seal."""
    opened = await server.request(method, params, wire.ThreadStartResponse)
    if opened.active_permission_profile is None or opened.active_permission_profile.id != PROFILE:
        raise RunFailed("sandbox", MANAGED)
    return opened.thread.id


async def thread_params(server: AppServer, assignment: Assignment) -> dict[str, object]:
    seal, found = assignment.seal, await server.request("config/read", {}, wire.ConfigReadResponse)
    shell = Path(account_shell()).name
    situation = f"You work in {seal.cwd}, with {shell}. Today is {date.today()}. {seal.description()}"
    config: dict[str, object] = {
        **{f"features.{name}": False for name in found.features_on if not matches(name, *_FEATURES_KEPT)},
        **_THREAD_CONFIG,
        "model_reasoning_effort": assignment.model.effort,
        "developer_instructions": f"{situation}\n\n{standing_instructions(assignment, _PROJECT_DOCS)}".strip(),
        # Without an entry of its own, Codex would record the workspace as trusted in the user's config.toml.
        "projects": {
            str(path): {"trust_level": "untrusted"}
            for path in (seal.workspace.root, seal.workspace.reachable, seal.cwd)
        },
        "mcp_servers": {name: {"enabled": False} for name in found.mcp_servers}
        | dict.fromkeys(assignment.mcp_servers, _WANTED_SERVER),
    }
    return {
        "cwd": str(seal.cwd),
        "model": assignment.model.name,
        "approvalPolicy": "never",
        "serviceTier": "default",  # a faster tier would be inherited, at a price that the preview did not show
        "experimentalRawEvents": True,
        "config": config,
    }


def _as_items(exchange: Exchange) -> list[dict[str, object]]:
    said = (("user", "input_text", exchange.prompt), ("assistant", "output_text", exchange.reply))
    return [
        {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        for role, kind, text in said
        if text
    ]
