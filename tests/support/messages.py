"""A scripted Anthropic Messages server for driving the real Claude Code offline.

with ScriptedMessages(lambda request: Reply([say("done")])) as server:
    ...  # run Claude Code with server.env; afterwards server.requests holds everything it sent
"""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from thread_replay.demo.responses import HttpError, Json
from thread_replay.records.tokens import Tokens


def say(text: str) -> Json:
    """A reply without tool calls ends the turn."""
    return {"type": "text", "text": text}


def tool(name: str, **arguments: Any) -> Json:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}


def shell(command: str, **options: Any) -> Json:
    return tool("Bash", command=command, **options)


@dataclass
class Reply:
    blocks: list[Json] = field(default_factory=list)
    tokens: Tokens = field(default_factory=lambda: Tokens(input=700, cache_read=200, cache_write_5m=100, output=50))
    dropped: bool = False  # the stream ends before its final events
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    body: Json
    headers: dict[str, str]
    index: int  # how many requests this conversation made before this one

    @property
    def model(self) -> str:
        return str(self.body["model"])

    def blocks(self, role: str) -> list[Json]:
        said = [message["content"] for message in self.body["messages"] if message["role"] == role]
        return [block for content in said for block in _blocks(content)]

    def texts(self, role: str) -> list[str]:
        return _texts(self.blocks(role))

    @property
    def tool_outputs(self) -> list[str]:
        results = [block for block in self.blocks("user") if block["type"] == "tool_result"]
        return ["\n".join(_texts(_blocks(result["content"]))) for result in results]


Script = Callable[[Request], Reply | HttpError]


class ScriptedMessages(ThreadingHTTPServer):
    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self._lock = threading.Lock()

    def __enter__(self) -> ScriptedMessages:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def env(self) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}", "ANTHROPIC_API_KEY": "scripted"}

    def record(self, body: Json, headers: dict[str, str]) -> Request:
        name = "x-claude-code-session-id"
        with self._lock:
            earlier = sum(request.headers.get(name) == headers.get(name) for request in self.requests)
            self.requests.append(Request(body, headers, earlier))
            return self.requests[-1]


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedMessages

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        request = self.server.record(body, {name.lower(): value for name, value in self.headers.items()})
        reply = self.server.script(request)
        if isinstance(reply, HttpError):
            status, kind, text = reply.status, "application/json", json.dumps({"type": "error", "error": reply.error})
        else:
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(request, reply))
            status, kind, text = 200, "text/event-stream", "".join(events)
        with suppress(ConnectionError):  # Claude Code hangs up when it is stopped
            self.send_response(status)
            for name, value in {"Content-Type": kind, **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())


def _events(request: Request, reply: Reply) -> Iterator[Json]:
    tokens = reply.tokens
    usage = {
        "input_tokens": tokens.input,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write_5m + tokens.cache_write_1h,
        "cache_creation": {
            "ephemeral_5m_input_tokens": tokens.cache_write_5m,
            "ephemeral_1h_input_tokens": tokens.cache_write_1h,
        },
        "output_tokens": min(tokens.output, 1),  # the real count comes last
    }
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request.model}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(reply.blocks):
        if block["type"] == "text":
            start, delta = say(""), {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if not reply.dropped:
        reason = "tool_use" if any(block["type"] == "tool_use" for block in reply.blocks) else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": tokens.output}}
        yield {"type": "message_stop"}


def _blocks(content: str | list[Json]) -> list[Json]:
    return [say(content)] if isinstance(content, str) else content


def _texts(blocks: list[Json]) -> list[str]:
    return [block["text"] for block in blocks if block["type"] == "text"]
