"""As many small Claude Code threads as a test wants."""

import json
import uuid
from datetime import UTC, datetime, timedelta


def add_threads(world, prompts, *, cwd=None, age=timedelta(0)):
    """One thread for each prompt, the first of them the latest. Returns their ids."""
    folder = world.scratch.claude_home / "projects/more"
    folder.mkdir(parents=True, exist_ok=True)
    ids = [str(uuid.uuid4()) for _ in prompts]
    latest = datetime.now(UTC) - age
    for index, (thread, prompt) in enumerate(zip(ids, prompts, strict=True)):
        when = (latest - timedelta(milliseconds=index)).isoformat()
        shared = {"sessionId": thread, "timestamp": when, "cwd": str(cwd or world.repo), "version": "2.1.100"}
        reply = {
            "id": f"msg_{thread}",
            "role": "assistant",
            "model": "claude-sonnet-4-6",
            "content": [{"type": "text", "text": "Done."}],
            "usage": {"input_tokens": 9000, "output_tokens": 500},
        }
        rows = [
            {"type": "user", "uuid": f"{thread}-1", "message": {"role": "user", "content": prompt}},
            {"type": "assistant", "uuid": f"{thread}-2", "parentUuid": f"{thread}-1", "message": reply},
        ]
        (folder / f"{thread}.jsonl").write_text("".join(json.dumps(shared | row) + "\n" for row in rows))
    return ids
