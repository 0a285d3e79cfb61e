"""One sealed Codex conversation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio

from thread_replay.agents.base import Schema, Session
from thread_replay.agents.codex import wire
from thread_replay.agents.codex.blocked import BlockedCommands
from thread_replay.agents.codex.failures import failure
from thread_replay.agents.codex.sandbox import sealed_server
from thread_replay.agents.codex.server import AppServer
from thread_replay.agents.codex.threads import as_items, open_thread, thread_params
from thread_replay.agents.codex.token_budget import TokenBudget
from thread_replay.agents.codex.watchdog import janitor, watched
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
from thread_replay.records.tokens import Tokens

_FORBIDDEN_ITEMS = ("imageGeneration", "webSearch", "collabAgentToolCall")
LAST_WORDS_SECONDS, DELETE_SECONDS = 2, 10
_BUDGET = "features.rollout_budget"


class CodexSession(Session):
    """A conversation in one Codex thread, which is unloaded and resumed whenever the run gets a new limit.

    A loaded thread's budget cannot be raised, and a new thread would lose the cache and what was compacted.
    """

    def __init__(self, server: AppServer, assignment: Assignment) -> None:
        super().__init__(assignment)
        self.thread = ""
        self.version = server.version
        self._server = server
        self._resumed = False
        self._last_usage: wire.TokenUsageBreakdown | None = None
        self._limit = assignment.limit
        self._budget = TokenBudget(self._limit.price_of(assignment.model)) if self._limit else None
        self._blocked = BlockedCommands()
        self._counted = Tokens()
        self._requests = self._requests_before_compaction = 0
        self._reply = ""
        self._is_last_word = False
        """The latest thing that the model wrote was an answer, which needs no further request."""
        self._turn: str | None = None
        self._ended: wire.Turn | None = None
        server.on_notification = self._notice

    async def _ask(self, prompt: Prompt, schema: Schema | None) -> str:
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

    async def start(self, **options: object) -> None:
        """Start a thread that knows the conversation so far."""
        await self._open_thread("thread/start", options)
        if items := as_items(self._context):
            await self._server.request("thread/inject_items", {"threadId": self.thread, "items": items}, wire.Wire)

    async def resume(self, thread: str) -> None:
        self.thread, self._resumed, self._turn = thread, True, None
        await self._open_thread("thread/resume", {"threadId": thread, "excludeTurns": True})

    async def delete(self) -> None:
        """Delete the stored thread. Whatever Codex still reports is of no interest."""
        self._server.on_notification = lambda method, params: None
        await self._server.request("thread/delete", {"threadId": self.thread}, wire.Wire)

    async def read_last_usage(self) -> None:
        """Before the process is ended in mid-turn, read the usage that it has already reported."""
        with anyio.move_on_after(LAST_WORDS_SECONDS, shield=True), suppress(RunFailed, OSError):
            if self._ended is None and self._turn is not None:
                await self._interrupt()
                await self._server.until(lambda: self._ended is not None)

    async def _turn_reaches_limit(self, content: list[dict[str, str]], schema: Schema | None) -> bool:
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
        """True if we must pause the run ourselves, because Codex would not do it in time."""
        if not (self._limit and self._budget):
            return False
        return self._budget.is_too_loose(self._limit.left_usd()) if self._counted else not self._limit.left_usd()

    async def _renew(self) -> None:
        """Wait for a new limit, and give the thread a budget to match."""
        assert self._limit
        self._observe(Paused())
        await self._limit.renew()
        if self._counted:  # without usage the budget never runs down, and a resumed thread would hide the requests
            for method in ("thread/archive", "thread/unarchive"):  # archiving unloads it
                await self._server.request(method, {"threadId": self.thread}, wire.Wire)
            await self.resume(self.thread)

    async def _interrupt(self) -> None:
        with suppress(RunFailed):  # the turn is over already
            await self._server.request("turn/interrupt", {"threadId": self.thread, "turnId": self._turn}, wire.Wire)

    async def _open_thread(self, method: str, options: dict[str, Any]) -> None:
        params = await thread_params(self._server, self._assignment, self.instructions) | options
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
        """Count what the raw events missed. They come earlier, but skip incomplete responses and resumed threads."""
        if self._resumed and self._last_usage is None:  # the total spans earlier sessions, which have been charged
            self._counted = usage.total.tokens.beyond(usage.last.tokens) if self._turn else usage.total.tokens
        if missed := usage.total.tokens.beyond(self._counted):
            self._count(missed)
        elif self._resumed and self._turn and usage.last == self._last_usage:  # a request ended, and told nothing
            self._count(None)
        self._last_usage = usage.last

    def _count(self, tokens: Tokens | None) -> None:
        self._counted += tokens or Tokens()
        self._requests += 1
        if self._budget and tokens:
            self._budget.count(tokens)
        self._observe(Used(tokens or None))

    def _written(self, item: dict[str, Any]) -> None:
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
        elif item.type == "contextCompaction":
            self._requests_before_compaction = self._requests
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
            if self._requests == self._requests_before_compaction:  # a resumed thread may not report this request
                self._observe(Lost())


@asynccontextmanager
async def open_session(assignment: Assignment) -> AsyncIterator[CodexSession]:
    """Open a conversation whose thread is deleted afterwards. Only one that may have to pause is stored at all."""
    async with (
        janitor(assignment.caller) as delete_later,
        sealed_server(assignment.caller, assignment.seal, assignment.observe) as server,
        watched(server.pid),
    ):
        session = CodexSession(server, assignment)
        try:
            await session.start(ephemeral=assignment.limit is None)
            delete_later(session.thread if assignment.limit else "")
            yield session
        finally:
            await session.read_last_usage()
            if assignment.limit and session.thread:
                delete_later(session.thread)
                with anyio.move_on_after(DELETE_SECONDS, shield=True), suppress(RunFailed, OSError):
                    await session.delete()
                    delete_later("")
