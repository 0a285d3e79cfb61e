"""Run one command in Claude Code's sealed shell, for free.

Only a model can make it run a command under its sandbox. So it is started without the user's login, and pointed at a
server on this machine that asks for the command and notes what comes back.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import anyio
from pydantic import JsonValue

from thread_replay.agents.claude import sandbox, wire
from thread_replay.agents.claude.login import Login
from thread_replay.agents.claude.process import Connection, connect, private_folder
from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.user_shell import matches

_KEPT = ("PATH", "HOME", "SHELL", "USER", "LOGNAME", "LANG")
_CHOOSE_A_PROVIDER = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_*")


class _Settings(wire.Wire):
    effective: dict[str, Any]

    @property
    def is_redirected(self) -> bool:
        """True if managed settings name a provider or a login, so that a prompt might reach a real model."""
        variables = self.effective.get("env", {})
        return "forceLoginMethod" in self.effective or any(matches(name, *_CHOOSE_A_PROVIDER) for name in variables)


async def run_in_shell(caller: Caller, seal: Seal, command: str, seconds: float) -> str | None:
    """Return what a model would be shown for the command, or None where that cannot be learnt for free."""
    with private_folder() as name, _asking_for(command) as (port, outputs):
        folder = Path(name)
        env = {variable: caller.env[variable] for variable in _KEPT if variable in caller.env} | {
            "CLAUDE_CONFIG_DIR": str(folder / "config"),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }
        login = Login(env, {})
        with sandbox.sealed_launch(caller, seal, login, folder, []) as launch:
            async with connect(caller, login, folder, launch) as claude:
                sandbox.verify(await claude.request("get_settings", wire.Settings), launch)
                if (await claude.request("get_settings", _Settings)).is_redirected:
                    return None
                with anyio.move_on_after(seconds) as waiting:
                    await _take_a_turn(claude)
    if waiting.cancelled_caught and not outputs:
        raise RunFailed("sandbox", f"Claude Code ran no command within {seconds:g} seconds.")
    return outputs[0] if outputs else None


async def _take_a_turn(claude: Connection) -> None:
    await claude.send(type="user", message={"role": "user", "content": "Try the shell."})
    while (heard := await claude.receive()).get("type") != "result":
        if heard.get("type") == "control_request":
            allowed = {"behavior": "allow", "updatedInput": heard["request"].get("input")}
            answer = {"subtype": "success", "request_id": heard["request_id"], "response": allowed}
            await claude.send(type="control_response", response=answer)


@contextmanager
def _asking_for(command: str) -> Iterator[tuple[int, list[str]]]:
    """Serve as the model. Yields the port, and a list that gets the command's output."""
    outputs: list[str] = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            blocks = (block for said in body.get("messages", []) for block in wire.Said.model_validate(said).blocks)
            outputs.extend(block.output for block in blocks if block.type == "tool_result")
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in _reply(body.get("model"), None if outputs else command):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port, outputs
        finally:
            server.shutdown()


def _reply(model: str | None, command: str | None) -> list[dict[str, JsonValue]]:
    """The events of a response that calls the shell or, without a command, ends the turn."""
    usage: JsonValue = {"input_tokens": 0, "output_tokens": 0}
    message: JsonValue = {"id": "msg_probe", "role": "assistant", "model": model, "content": [], "usage": usage}
    block: JsonValue = {"type": "text", "text": ""}
    delta: JsonValue = {"type": "text_delta", "text": "Done."}
    if command:
        block = {"type": "tool_use", "id": "toolu_probe", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
