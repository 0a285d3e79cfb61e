"""The truth about the sample threads, and about the small cases that each hold one reported fault."""

import json
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
THREADS = {thread["name"]: thread for thread in json.loads((DATA / "corpus/expected.json").read_text())["threads"]}
CASES = sorted(path.name for path in (DATA / "cases").iterdir())


def thread_id(name):
    return THREADS[name]["id"]


# One prompt each, with an exact historical cost.
SIMPLE = [
    thread_id(name) for name in ("codex-person-commits", "claude-subagent", "claude-shell-only", "codex-subagent")
]
