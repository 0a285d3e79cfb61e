"""One sealed Codex conversation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import anyio
from pydantic import JsonValue

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.blocked import BlockedCommands
from thread_replay.agents.codex.conversation import Conversation
from thread_replay.agents.codex.failures import failure
from thread_replay.agents.codex.sandbox import MANAGED, PROFILE, sealed_server
from thread_replay.agents.codex.server import AppServer
from thread_replay.agents.codex.token_budget import TokenBudget
from thread_replay.agents.codex.watchdog import watched
from thread_replay.agents.project_docs import standing_instructions
from thread_replay.agents.protocol import (
    Activity,
    Allowance,
    Answered,
    Assignment,
    Lost,
    Paused,
    Prompted,
    Used,
    mcp_prefix,
)
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Prompt
from thread_replay.records.usage import Tokens
from thread_replay.workspace.sandbox.user_shell import account_shell, matches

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
    *("shell_tool", "unified_exec*", "code_mode*", "apply_patch*", "view_image", "network_proxy"),
    *("*websocket*", "*compression", "*compaction*", "*system_proxy*", "*auth*", "fast_mode", "personality"),
)
_FORBIDDEN_ITEMS = ("imageGeneration", "webSearch", "collabAgentToolCall")
LAST_WORDS_SECONDS = 2
_BUDGET = "features.rollout_budget"
_PROJECT_DOCS = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")

# A thread does not start without it, and no one is there to approve its tools.
_WANTED_SERVER = {"enabled": True, "required": True, "default_tools_approval_mode": "approve"}


class CodexSession:
    """A thread's budget cannot be raised. So a run that reaches its limit goes on in a thread that is opened anew."""

    def __init__(self, server: AppServer, assignment: Assignment) -> None:
        self.thread = ""
        self.version: str | None = server.version
        self._server = server
        self._assignment = assignment
        self._observe = assignment.observe
        self._limit = assignment.limit
        self._budget = TokenBudget(self._limit.price_of(assignment.model)) if self._limit else None
        self._conversation = Conversation(assignment.context)
        self._blocked = BlockedCommands()
        self._counted = Tokens()
        self._requests = 0
        self._reply = ""
        self._is_last_word = False
        """The latest thing that the model wrote was an answer, which needs no further request."""
        self._turn: str | None = None
        self._ended: wire.Turn | None = None
        server.on_notification = self._notice

    async def ask(self, prompt: Prompt, schema: dict[str, JsonValue] | None = None) -> str:
        self._reply = ""
        content = [{"type": "text", "text": prompt.text}]
        content += [{"type": "localImage", "path": str(image)} for image in prompt.images]
        if self._budget and (self._budget.left_usd <= 0 or self._budget_is_too_loose()):
            await self._renew()
        self._observe(Prompted(prompt.text))
        while await self._turn_reaches_limit(content, schema):
            await self._renew()
            content = []  # the model goes on from its last tool result
        return self._reply

    async def open(self) -> None:
        """Start a thread that knows the conversation so far."""
        await self._open_thread("thread/start", {"ephemeral": True})
        self._counted = Tokens()
        if items := self._conversation.items:
            await self._server.request("thread/inject_items", {"threadId": self.thread, "items": items}, wire.Wire)

    async def hear_out(self) -> None:
        """Before the process is ended in mid-turn, read the usage that it has already reported."""
        with anyio.move_on_after(LAST_WORDS_SECONDS, shield=True), suppress(RunFailed, OSError):
            if self._ended is None and self._turn is not None:
                await self._interrupt()
                await self._server.until(lambda: self._ended is not None)

    async def _turn_reaches_limit(self, content: list[dict[str, str]], schema: dict[str, JsonValue] | None) -> bool:
        """Run a turn, and say whether the limit ended it before the model had answered."""
        self._turn, self._ended, self._is_last_word = None, None, False
        requests_before = self._requests
        params = {"threadId": self.thread, "input": content, "outputSchema": schema}
        self._turn = (await self._server.request("turn/start", params, wire.TurnStartResponse)).turn.id
        await self._server.until(lambda: bool(self._ended) or (self._budget_is_too_loose() and not self._is_last_word))
        if overruled := self._ended is None:
            await self._interrupt()
            await self._server.until(lambda: self._ended is not None)
        assert self._ended
        if overruled and self._ended.status == "interrupted":
            self._observe(Lost())  # the next request may have been sent
            return True
        if self._budget and self._ended.error and self._ended.error.codex_error_info == "sessionBudgetExceeded":
            if not content and self._requests == requests_before:  # another new limit would fare no better
                raise RunFailed("agent", "Codex would not go on after the run was given a new limit.")
            self._budget.left_usd = 0
            return not self._is_last_word
        self._conclude(self._ended)
        return False

    def _budget_is_too_loose(self) -> bool:
        return bool(self._limit and self._budget and self._budget.is_too_loose(self._limit.left_usd()))

    async def _renew(self) -> None:
        assert self._limit
        self._observe(Paused())
        await self._limit.renew()
        await self.open()

    async def _interrupt(self) -> None:
        with suppress(RunFailed):  # the turn is over already
            await self._server.request("turn/interrupt", {"threadId": self.thread, "turnId": self._turn}, wire.Wire)

    async def _open_thread(self, method: str, options: dict[str, Any]) -> None:
        params = await thread_params(self._server, self._assignment) | options
        if not (self._limit and self._budget):
            self.thread = await open_thread(self._server, method, params)
            return
        self._budget.begin(self._limit.left_usd())
        try:
            params["config"][_BUDGET] = self._budget.config(quiet=True)
            self.thread = await open_thread(self._server, method, params)
        except RunFailed as refused:
            if _BUDGET not in str(refused):
                raise
            params["config"][_BUDGET] = self._budget.config(quiet=False)  # an older Codex
            self.thread = await open_thread(self._server, method, params)

    def _conclude(self, turn: wire.Turn) -> None:
        if turn.status != "completed":
            raise failure(turn.error, self._assignment.model.name)

    def _notice(self, method: str, params: dict[str, Any]) -> None:
        match method:
            case "rawResponse/completed":
                usage = wire.RawResponseCompletedNotification.model_validate(params).usage
                self._count(usage.tokens if usage else None)
            case "thread/tokenUsage/updated":
                self._catch_up(wire.ThreadTokenUsageUpdatedNotification.model_validate(params).token_usage)
                self._observe(Answered())
            case "account/rateLimits/updated":
                bucket = wire.AccountRateLimitsUpdatedNotification.model_validate(params).rate_limits
                model = self._assignment.model.name
                if bucket.used is not None and (bucket.is_shared or bucket.is_for(model)):
                    self._observe(Allowance(bucket.used, None if bucket.is_shared else model))
            case "item/started":
                self._started(wire.ItemStartedNotification.model_validate(params).item)
            case "item/completed":
                self._completed(wire.ItemCompletedNotification.model_validate(params).item)
            case "rawResponseItem/completed" if params.get("turnId") == self._turn:  # not the echo of injected items
                self._written(params.get("item") or {})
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
        self._requests += 1
        if self._budget and tokens:
            self._budget.count(tokens)
        self._observe(Used(tokens or None))

    def _written(self, item: dict[str, Any]) -> None:
        self._conversation.add(item)
        self._is_last_word &= "call_id" not in item
        for activity in self._blocked.revealed_by(item):
            self._observe(activity)

    def _started(self, item: wire.ThreadItem) -> None:
        self._is_last_word = False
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
            self._reply, self._is_last_word = item.text, item.phase != "commentary"
            self._observe(Activity("message", item.text))
        elif item.type == "contextCompaction":
            self._is_last_word = False
            self._conversation.compact()


@asynccontextmanager
async def open_session(assignment: Assignment) -> AsyncIterator[CodexSession]:
    async with sealed_server(assignment.caller, assignment.seal, assignment.observe) as server, watched(server.pid):
        session = CodexSession(server, assignment)
        await session.open()
        try:
            yield session
        finally:
            await session.hear_out()


async def open_thread(server: AppServer, method: str, params: dict[str, object]) -> str:
    """Start or resume a thread, and return its id. Managed settings can put another profile in place of the seal."""
    opened = await server.request(method, params, wire.ThreadStartResponse)
    if opened.active_permission_profile is None or opened.active_permission_profile.id != PROFILE:
        raise RunFailed("sandbox", MANAGED)
    return opened.thread.id


async def thread_params(server: AppServer, assignment: Assignment) -> dict[str, Any]:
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
        "skills.config": [{"path": path, "enabled": False} for path in await _users_skills(server)],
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


async def _users_skills(server: AppServer) -> list[str]:
    """Where a prompt says `$name`, Codex would read that skill past the seal, and send it as it is today."""
    listed = await server.request("skills/list", {}, wire.SkillsListResponse)
    return [skill.path for entry in listed.data for skill in entry.skills]
