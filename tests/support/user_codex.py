"""The Codex that a user talks to, with a scripted model that calls the plugin's tools.

def conversation():
    preview = yield "setup_replay_preview", {"threads": [...], "models": [...]}
    yield "setup_replay_start", {"key": preview["key"], "cap_usd": preview["cap_usd"]}

with UserCodex(world) as codex:
    codex.converse(conversation())
"""

import json
import subprocess
import threading
from itertools import count

from tests.support.world import PATIENCE
from thread_replay.demo.responses import Reply, js, say

MENTION = "$thread-replay:replay"
_MARK = "RESULT="


class UserCodex:
    """One `codex app-server` with one thread. The user says yes to every approval, and `approvals` lists them."""

    def __init__(self, world, cwd=None, *, full_access=False):
        self.policy = ("never", "danger-full-access") if full_access else ("on-request", "read-only")
        self.world, self.cwd = world, cwd or world.repo
        self.approvals, self.requests = [], []
        self._ids = count(1)

    def __enter__(self):
        command = [self.world.scratch.codex, "app-server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=self.world.env, cwd=self.cwd, text=True, **pipes)
        self._watchdog = threading.Timer(2 * PATIENCE, self.process.kill)
        self._watchdog.daemon = True
        self._watchdog.start()
        hello = {"clientInfo": {"name": "tests", "version": "1"}, "capabilities": {"experimentalApi": True}}
        self.request("initialize", **hello)
        self._send(method="initialized")
        started = self.request("thread/start", cwd=str(self.cwd), approvalPolicy=self.policy[0], sandbox=self.policy[1])
        self.thread = started["thread"]["id"]
        return self

    def __exit__(self, *exc):
        self.process.communicate()  # Codex exits when its input closes
        self._watchdog.cancel()

    def request(self, method, /, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        answer = self._receive(lambda message: message.get("id") == number and "method" not in message)
        assert "error" not in answer, answer
        return answer["result"]

    def server(self):
        """What Codex knows of the `replay` server."""
        return next(each for each in self.request("mcpServerStatus/list")["data"] if each["name"] == "replay")

    def converse(self, conversation, prompt=f"{MENTION} Compare two models."):
        """One turn. The generator yields (tool, arguments), is sent each result, and what it returns is returned."""
        model, others, outcome = self.world.model, self.world.model.script, {}

        def play(request):
            if request.thread_id != self.thread:
                return others(request)
            self.requests.append(request)
            try:
                tool, arguments = conversation.send(_last_result(request) if outcome else None)
            except StopIteration as stop:
                outcome["value"] = stop.value
            except Exception as error:  # raised again below, in the test's own thread
                outcome["error"] = error
            else:
                outcome["value"] = None
                return Reply([_call(tool, arguments)])
            return Reply([say("Done.")])

        model.script = play
        try:
            self.request("turn/start", threadId=self.thread, input=[{"type": "text", "text": prompt}])
            turn = self._receive(lambda message: message.get("method") == "turn/completed")["params"]["turn"]
        finally:
            model.script = others
        if "error" in outcome:
            raise outcome["error"]
        assert turn["status"] == "completed", turn
        return outcome["value"]

    def _send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def _receive(self, wanted):
        for message in map(json.loads, self.process.stdout):
            if message.get("method") == "mcpServer/elicitation/request":
                self.approvals.append(message["params"])
                self._send(id=message["id"], result={"action": "accept", "content": {}})
            elif wanted(message):
                return message
        raise AssertionError("Codex exited, or took too long")


def _call(tool, arguments):
    source = f"text({_MARK!r} + JSON.stringify(await tools.mcp__replay__{tool}({json.dumps(arguments)})))"
    return js(f'// @exec: {{"yield_time_ms": {PATIENCE * 1000}}}\n{source}')


def _last_result(request):
    output = request.tool_outputs[-1]
    text = output if isinstance(output, str) else "".join(part.get("text", "") for part in output)
    assert _MARK in text, text
    result = json.loads(text.partition(_MARK)[2])
    assert not result.get("isError"), result
    return result["structuredContent"]
