"""Large synthetic Claude Code histories of 500 kB a thread, most of it tool output, as in real ones."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

WORDS = "parse cache retry token header route index merge schema queue client render widget ledger".split()  # noqa: SIM905
TURNS = 4


@dataclass(frozen=True)
class Shape:
    """A reader pays for each row as well as for each byte. Every reply here is a request of its own."""

    calls_a_turn: int
    longest_output: int

    @property
    def rows(self):
        return TURNS * (2 * self.calls_a_turn + 2)


LONG_ROWS = Shape(15, 6_700)
MANY_ROWS = Shape(25, 3_530)


def write_history(scratch, threads, shape=LONG_ROWS):
    folder = scratch.claude_home / "projects" / str(scratch.repo).replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    output = "\n".join(" ".join(chance.choices(WORDS, k=8)) for _ in range(400))
    for number in range(threads):
        name, at = str(uuid4()), datetime.now(UTC) - timedelta(minutes=10 * (threads - number))
        rows = _rows(name, str(scratch.repo), at, chance, output, shape)
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def write_long_thread(scratch, size, shape=LONG_ROWS):
    """Write one thread of at least `size` bytes, and return its id."""
    name, chance = str(uuid4()), random.Random(1)
    path = scratch.claude_home / "projects/long" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    output = "\n".join(" ".join(chance.choices(WORDS, k=8)) for _ in range(shape.longest_output // 40))
    long = Shape(size // (TURNS * (shape.longest_output + 1_400)), shape.longest_output)
    with path.open("w") as file:
        for row in _rows(name, str(scratch.repo), datetime.now(UTC), chance, output, long):
            file.write(json.dumps(row, separators=(",", ":")) + "\n")
    assert path.stat().st_size >= size
    return name


def _rows(session, cwd, at, chance, output, shape):
    parent = None

    def row(kind, message, **more):
        nonlocal parent, at
        before, parent, at = parent, str(uuid4()), at + timedelta(seconds=2)
        stamp = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        where = {"cwd": cwd, "sessionId": session, "version": "2.1.100", "gitBranch": "main"}
        place = {"parentUuid": before, "isSidechain": False, "type": kind, "uuid": parent, "timestamp": stamp}
        return {**place, **where, "message": message, **more}

    def answer(block, stop):
        usage = {
            "input_tokens": 5,
            "cache_creation_input_tokens": 900,
            "cache_read_input_tokens": 40_000,
            "output_tokens": 200,
        }
        message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": "claude-sonnet-4-6", "content": [block]}
        return row("assistant", {**message, "stop_reason": stop, "usage": usage}, requestId=f"req_{uuid4().hex}")

    for _ in range(TURNS):
        yield row("user", {"role": "user", "content": f"Fix the {' '.join(chance.choices(WORDS, k=30))}."})
        for _ in range(shape.calls_a_turn):
            call, text = f"toolu_{uuid4().hex}", output[: chance.randrange(200, shape.longest_output)]
            yield answer(
                {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "cat notes"}}, "tool_use"
            )
            result = {"type": "tool_result", "tool_use_id": call, "content": text}
            yield row("user", {"role": "user", "content": [result]}, toolUseResult={"stdout": text, "stderr": ""})
        yield answer({"type": "text", "text": "Done."}, "end_turn")
