"""Write transcripts in both agents' formats, for the faults that no recorded thread has."""

import difflib
import json
import uuid
from datetime import UTC, datetime

EPOCH = 1_790_000_000
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # one red pixel
)


class Clock:
    """Each reading is a minute after the last."""

    def __init__(self):
        self.seconds = EPOCH

    def tick(self):
        self.seconds += 60
        return self.iso()

    def iso(self):
        return datetime.fromtimestamp(self.seconds, UTC).isoformat().replace("+00:00", ".000Z")


class Transcript:
    def __init__(self, scratch, cwd, clock):
        self.scratch, self.cwd, self.clock = scratch, cwd or scratch.repo, clock or Clock()
        self.id, self.rows = str(uuid.uuid4()), []

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return self.id


class Claude(Transcript):
    MODEL = "claude-sonnet-4-6"

    def __init__(self, scratch, cwd=None, clock=None, branch="main"):
        super().__init__(scratch, cwd, clock)
        self.branch, self.leaf = branch, None

    @property
    def path(self):
        return self.scratch.claude_home / "projects/project" / f"{self.id}.jsonl"

    def row(self, kind, **fields):
        place = {"cwd": str(self.cwd), "gitBranch": self.branch, "sessionId": self.id, "timestamp": self.clock.tick()}
        self.rows.append({"type": kind, "uuid": str(uuid.uuid4()), "parentUuid": self.leaf, **place, **fields})
        self.leaf = self.rows[-1]["uuid"]
        return self

    def prompt(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def status(self, commit, listing="(clean)"):
        text = f"Current branch: main\n\nStatus:\n{listing}\n\nRecent commits:\n{commit[:7]} Start"
        return self.row("attachment", attachment={"type": "session_context", "context": {"gitStatus": text}})

    def reply(self, content="Done.", usage=None, **message):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        usage = {"input_tokens": 100, "output_tokens": 10, **(usage or {})}
        fields = {"id": str(uuid.uuid4()), "model": self.MODEL, "stop_reason": "end_turn", **message}
        return self.row("assistant", message={"content": blocks, "usage": usage, **fields})

    def tool(self, name, given, outcome=None, output="", is_error=False):
        call = str(uuid.uuid4())
        self.reply([{"type": "tool_use", "id": call, "name": name, "input": given}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
        return self.prompt([result], **({"toolUseResult": outcome} if outcome else {}))

    def edit(self, name, old, new):
        """Really edits the file, and records it as Claude Code does."""
        path = self.cwd / name
        original = path.read_bytes().decode()
        assert old in original
        path.write_bytes(original.replace(old, new, 1).encode())
        recorded = original.replace("\r\n", "\n")
        outcome = {"filePath": str(path), "originalFile": recorded, "oldString": old, "newString": new}
        return self.tool("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, outcome)

    def create(self, name, content):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        outcome = {"type": "create", "filePath": str(path), "content": content, "originalFile": None}
        return self.tool("Write", {"file_path": str(path), "content": content}, outcome)

    def read(self, name):
        path = self.cwd / name
        file = {"filePath": str(path), "content": path.read_text(), "startLine": 1, "numLines": 9, "totalLines": 9}
        return self.tool("Read", {"file_path": str(path)}, {"type": "text", "file": file})

    def bash(self, command, run=lambda command: ""):
        call = str(uuid.uuid4())
        self.reply([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}])
        return self.prompt([{"type": "tool_result", "tool_use_id": call, "content": run(command)}])


class Codex(Transcript):
    MODEL = "gpt-5.5"

    def __init__(self, scratch, cwd=None, clock=None, **meta):
        super().__init__(scratch, cwd, clock)
        self.total = 0
        self.line("session_meta", id=self.id, cwd=str(self.cwd), **meta)

    @property
    def path(self):
        return self.scratch.codex_home / "sessions/2026/09/21" / f"rollout-2026-09-21T00-00-00-{self.id}.jsonl"

    def line(self, kind, **payload):
        self.rows.append({"timestamp": self.clock.tick(), "type": kind, "payload": payload})
        return self

    def event(self, kind, **fields):
        return self.line("event_msg", type=kind, **fields)

    def item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def prompt(self, text, **fields):
        self.event("task_started", turn_id=str(uuid.uuid4()), started_at=self.clock.seconds)
        return self.line("turn_context", model=self.MODEL).event("user_message", message=text, **fields)

    def reply(self, text="Done.", inherited=0):
        self.total += inherited + 100
        last, total = {"input_tokens": 100, "output_tokens": 10}, {"input_tokens": self.total}
        self.event("agent_message", message=text)
        return self.event("token_count", info={"last_token_usage": last, "total_token_usage": total})

    def change(self, name, **change):
        return self.item("FileChange", changes={str(self.cwd / name): change}, status="completed")

    def patch(self, name, old, new):
        """Really edits the file, and records it as Codex does: as a diff, without the original."""
        path = self.cwd / name
        before = path.read_text()
        assert old in before
        path.write_text(after := before.replace(old, new, 1))
        diff = list(difflib.unified_diff(before.splitlines(True), after.splitlines(True), n=1))[2:]
        return self.change(name, type="update", unified_diff="".join(diff))

    def bash(self, command, run=lambda command: ""):
        self.clock.tick()
        output = run(f"exec 2>&1; printf .; {command}; echo .").removeprefix(".").removesuffix(".")  # against stripping
        return self.item("CommandExecution", command=command, exit_code=0, aggregated_output=output)

    def call(self, name, output, **fields):
        call = str(uuid.uuid4())
        self.line("response_item", type="function_call", name=name, call_id=call, **fields)
        return self.line("response_item", type="function_call_output", call_id=call, output=output)
