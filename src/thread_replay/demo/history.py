"""Write the demo's repository, and the Codex threads in which its tasks were once done."""

import json
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from thread_replay.demo.model import REQUESTS, USAGE
from thread_replay.demo.responses import Json
from thread_replay.demo.scratch import Scratch
from thread_replay.demo.work import PROJECT, Conversion
from thread_replay.workspace.git.commands import Git

PERIOD = timedelta(days=28)
STEP = timedelta(seconds=1)


def write_history(scratch: Scratch, work: Sequence[Conversion], model: str) -> None:
    """Write the project's one commit, and a thread for each task, spread over the last weeks."""
    repo, began = scratch.home / "units", datetime.now(UTC) - PERIOD
    for name, text in PROJECT.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git = Git(repo)
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all")
    git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message=Start")
    place = {"cwd": str(repo), "git": {"commit_hash": git.commit("HEAD"), "branch": "main"}}

    for number, conversion in enumerate(work):
        thread, at = str(uuid.uuid5(uuid.NAMESPACE_OID, conversion.name)), began + PERIOD * number / len(work)
        rows = [("session_meta", {"id": thread, **place}), *_turn(conversion, model, str(repo))]
        path = scratch.codex_home / f"sessions/{at:%Y/%m/%d}/rollout-{at:%Y-%m-%dT%H-%M-%S}-{thread}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            for step, (kind, payload) in enumerate(rows):
                row = {"timestamp": (at + step * STEP).isoformat(), "type": kind, "payload": payload}
                print(json.dumps(row), file=file)


def _turn(conversion: Conversion, model: str, repo: str) -> list[tuple[str, Json]]:
    """The rows in which Codex records one turn."""
    files = conversion.solution(f"Convert {conversion.source} to {conversion.target}.")
    changes = {f"{repo}/{name}": {"type": "add", "content": text} for name, text in files.items()}
    totals = [{kind: made * tokens for kind, tokens in USAGE.items()} for made in range(1, REQUESTS + 1)]
    events: list[Json] = [
        {"type": "user_message", "message": conversion.prompt},
        {"type": "item_completed", "item": {"type": "FileChange", "changes": changes, "status": "completed"}},
        {"type": "agent_message", "message": f"I added {conversion.name}, with a test."},
        *({"type": "token_count", "info": {"last_token_usage": USAGE, "total_token_usage": each}} for each in totals),
        {"type": "task_complete"},
    ]
    return [
        ("event_msg", {"type": "task_started", "turn_id": conversion.name}),
        ("turn_context", {"model": model, "effort": "medium"}),
        *(("event_msg", event) for event in events),
    ]
