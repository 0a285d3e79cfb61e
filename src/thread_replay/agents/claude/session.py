"""One sealed Claude Code conversation."""

import base64
import json
import mimetypes
import re
import shutil
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from thread_replay.agents.base import Schema, Session
from thread_replay.agents.claude import sandbox, wire
from thread_replay.agents.claude.account import NO_EFFORT
from thread_replay.agents.claude.failures import failure
from thread_replay.agents.claude.login import Login
from thread_replay.agents.claude.meter import Meter
from thread_replay.agents.claude.process import Connection, connect, private_folder
from thread_replay.agents.connection import Message
from thread_replay.agents.protocol import (
    Activity,
    Allowance,
    Assignment,
    Overage,
    Paused,
    Prompted,
    Spawned,
    mcp_prefix,
)
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Prompt

QUIET_SECONDS, LAST_WORDS_SECONDS = 0.05, 2
# Claude Code asks before each further request, and waits, so it keeps to a limit even if we are not there.
# Its own `--max-budget-usd` cannot be raised, kills the running tool, and tells the model what it has left.
_ASK_FIRST = {
    event: [{"hookCallbackIds": [event], "timeout": 2_000_000}]
    for event in ("PostToolBatch", "PreCompact", "PostCompact", "Stop")
}
_TOO_LONG_TO_START = "E2BIG"
LONG_COMMAND = 20_000


class ClaudeSession(Session):
    instruction_files = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.override.md", "AGENTS.md")

    def __init__(self, claude: Connection, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._claude = claude
        self._longest_command = 0
        self._meter = Meter(assignment.model.name, assignment.observe)
        self._begun = self._in_turn = False
        self._schema: Schema | None = None
        self._error: str | None = None
        self._rate_limit: wire.RateLimit | None = None
        self._owes_answer = False
        """The structured answer is still missing. A model that ends its turn without it is asked once more."""

    async def _ask(self, prompt: Prompt, schema: Schema | None) -> str:
        if not self._begun:
            await self.begin(schema)
        elif schema != self._schema:
            raise RunFailed("agent", "Claude Code keeps one output schema for a whole conversation.")
        content = [*map(_image, prompt.images), *([_text(prompt.text)] if prompt.text else [])]
        await self._keep_to_limit()
        self._observe(Prompted(prompt.text))
        result = await self._turn(content)
        if result.is_error:
            raise failure(result, self._error, self._rate_limit, self._assignment.model.name)
        return result.result if result.structured_output is None else json.dumps(result.structured_output)

    async def context_usage(self) -> wire.ContextUsage:
        return await self._claude.request("get_context_usage", wire.ContextUsage, detail="summary")

    async def begin(self, schema: Schema | None) -> None:
        self._begun, self._schema = True, schema
        fields = {"jsonSchema": schema, "appendSystemPrompt": self.instructions, "hooks": _ASK_FIRST}
        given = {name: value for name, value in fields.items() if value}
        given["title"] = "Thread Replay"  # or a model writes one
        self.version = (await self._claude.request("initialize", wire.Initialized, **given)).claude_code_version
        if servers := dict(self._assignment.mcp_servers):
            answer = await self._claude.request("mcp_set_servers", wire.ServersSet, servers=servers)
            for name, error in answer.errors.items():
                raise RunFailed("agent", f"The MCP server {name} did not start: {error}")
        for exchange in self._context:
            if exchange.prompt:
                await self._turn([_text(exchange.prompt)], shouldQuery=False)
            if exchange.reply:
                reply = {"role": "assistant", "id": f"msg_{uuid.uuid4().hex}", "content": [_text(exchange.reply)]}
                await self._claude.send(type="assistant", message=reply)

    async def read_last_usage(self) -> None:
        """Before the process is ended in mid-turn, read the usage that it has already reported."""
        with anyio.move_on_after(LAST_WORDS_SECONDS, shield=True), suppress(RunFailed, OSError):
            while self._in_turn:
                with anyio.move_on_after(QUIET_SECONDS) as quiet:
                    heard = await self._claude.receive()
                if quiet.cancelled_caught:
                    return
                if heard.get("type") == "stream_event":
                    await self._notice(heard)

    async def _keep_to_limit(self) -> None:
        if (limit := self._assignment.limit) and not limit.left_usd():
            self._observe(Paused())
            await limit.renew()

    async def _before_going_on(self, hook: wire.Hook) -> None:
        if hook.hook_event_name == "PostCompact":  # its request shows only in the totals
            asked = await self._claude.send_request("get_usage", skip_behaviors=True)
            heard: Message = {}
            while heard.get("response", {}).get("request_id") != asked:
                await self._notice(heard := await self._claude.receive())
        self._owes_answer &= not hook.has_answer
        is_asked_again = self._owes_answer and not hook.stop_hook_active
        if is_asked_again or not (hook.has_answer or hook.hook_event_name == "Stop"):
            await self._keep_to_limit()

    async def _turn(self, content: list[Message], **options: object) -> wire.Result:
        self._error, self._in_turn, self._owes_answer = None, True, self._schema is not None
        # `client_composed` keeps the text as it is: no slash command runs, and no @path is read outside the seal.
        message = {"role": "user", "content": content}
        await self._claude.send(type="user", message=message, client_composed=True, **options)
        while (heard := await self._claude.receive()).get("type") != "result":
            await self._notice(heard)
        result, self._in_turn = wire.Result.model_validate(heard), False
        self._meter.end_stream()
        self._meter.on_totals(result)
        return result

    async def _notice(self, heard: Message) -> None:
        match heard:
            case {"type": "stream_event", "event": event}:
                self._meter.on_event(wire.StreamEvent.model_validate(event))
            case {"type": "assistant", "error": str(name)}:
                self._error = name
            case {"type": "assistant" | "user" as role, "message": said}:
                for block in wire.Said.model_validate(said).blocks:
                    self._show(role, block)
            case {"type": "system", "subtype": "api_retry"}:
                self._observe(Activity("retry", f"{heard.get('error')} ({heard.get('error_status') or 'no answer'})"))
            case {"type": "control_response", "response": {"response": {"session": totals}}}:
                self._meter.on_totals(wire.Totals.model_validate(totals))
            case {"type": "rate_limit_event", "rate_limit_info": info}:
                self._rate_limit = wire.RateLimit.model_validate(info)
                if self._rate_limit.is_using_overage:
                    self._observe(Overage())
                for family, used in self._rate_limit.used_by(self._assignment.model.name).items():
                    self._observe(Allowance(used, family))
            case {"type": "control_request", "request_id": request_id, "request": {"callback_id": _, "input": hook}}:
                await self._before_going_on(wire.Hook.model_validate(hook))
                await self._respond(request_id, {})
            case {"type": "control_request", "request_id": request_id, "request": question}:
                await self._answer(request_id, wire.Question.model_validate(question))

    def _show(self, role: str, block: wire.Block) -> None:
        if block.type == "tool_use":
            self._longest_command = max(self._longest_command, len(str(block.input.get("command", ""))))
            self._observe(_activity(block))
        elif block.type == "tool_result":
            if is_sandbox_broken(block, self._longest_command):  # the model would go on spending without a shell
                raise RunFailed("sandbox", f"Claude Code's sandbox did not start. {block.output}")
            self._observe(Activity("output", block.output))
        elif block.text and role == "assistant":
            self._observe(Activity("message", block.text))

    async def _answer(self, request_id: str, question: wire.Question) -> None:
        answer: Message = {"behavior": "deny", "message": "This is not allowed here, and no user is present."}
        of_servers = tuple(map(mcp_prefix, self._assignment.mcp_servers))
        if sandbox.permits(self._assignment.seal, question) or question.tool_name.startswith(of_servers):
            answer = {"behavior": "allow", "updatedInput": question.input}
        await self._respond(request_id, answer)

    async def _respond(self, request_id: str, answer: Message) -> None:
        response = {"subtype": "success", "request_id": request_id, "response": answer}
        await self._claude.send(type="control_response", response=response)


@asynccontextmanager
async def open_session(assignment: Assignment) -> AsyncIterator[ClaudeSession]:
    caller, seal, model = assignment.caller, assignment.seal, assignment.model
    session_id, login = str(uuid.uuid4()), Login.of(caller)
    flags = [f"--model={model.name}", f"--session-id={session_id}"]
    flags += [] if model.effort == NO_EFFORT else [f"--effort={model.effort}"]
    try:
        with private_folder() as folder, sandbox.sealed_launch(caller, seal, login, Path(folder), flags) as launch:
            async with connect(caller, login, Path(folder), launch) as claude:
                assignment.observe(Spawned(claude.pid))
                sandbox.verify(await claude.request("get_settings", wire.Settings), launch)
                session = ClaudeSession(claude, assignment)
                try:
                    yield session
                finally:
                    await session.read_last_usage()
    finally:
        _remove_session_folders(caller.agent_homes["claude"], session_id, seal.cwd)


def is_sandbox_broken(result: wire.Block, longest_command: int) -> bool:
    """True if a tool's result says that the sandbox did not start, or that its rules alone make a command too long."""
    did_not_start = result.is_error and not result.output.startswith("Exit code")
    is_too_long = did_not_start and _TOO_LONG_TO_START in result.output and longest_command < LONG_COMMAND
    return is_too_long or result.output.startswith(sandbox.BROKEN)


def _remove_session_folders(home: Path, session_id: str, cwd: Path) -> None:
    """Remove the folders that Claude Code makes for a session and its project even when it keeps no transcript."""
    for folder in (home / "session-env" / session_id, *home.glob(f"projects/*/{session_id}")):
        shutil.rmtree(folder, ignore_errors=True)
    for project in home.glob(f"projects/{re.sub('[^a-zA-Z0-9]', '-', str(cwd))[:200]}*"):
        with suppress(OSError):
            project.rmdir()


def _activity(call: wire.Block) -> Activity:
    target = str(call.input.get("file_path") or call.input.get("notebook_path") or call.input.get("path") or "")
    if call.name == "Bash":
        return Activity("command", str(call.input.get("command", "")))
    if call.name in sandbox.READING_TOOLS:
        return Activity("read", f"{call.input.get('pattern', '')} {target}".strip())
    return Activity("edit", target) if call.name in sandbox.WRITING_TOOLS else Activity("tool", call.name)


def _text(text: str) -> Message:
    return {"type": "text", "text": text}


def _image(path: Path) -> Message:
    try:
        data = base64.b64encode(path.read_bytes()).decode()
    except OSError as error:
        return _text(f"[An image could not be read: {error}]")
    kind = mimetypes.guess_type(path)[0] or "image/png"
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
