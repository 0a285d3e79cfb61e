"""The sample threads, their repository and their truth, and the small cases that each hold one reported fault."""

import json
import shutil
from pathlib import Path

import zstandard

from thread_replay.workspace.git.commands import Git

DATA = Path(__file__).parent.parent / "data"
SAMPLE = DATA / "sample"
RECORDED_HOME = "/home/dev"
THREADS = {thread["name"]: thread for thread in json.loads((DATA / "corpus/expected.json").read_text())["threads"]}
CASES = sorted(path.name for path in (DATA / "cases").iterdir())


def thread_id(name):
    return THREADS[name]["id"]


# One prompt each, with an exact historical cost.
SIMPLE = [
    thread_id(name) for name in ("codex-person-commits", "claude-subagent", "claude-shell-only", "codex-subagent")
]


def add_repository(scratch):
    scratch.home.mkdir(parents=True, exist_ok=True)
    Git(scratch.home)("clone", "--quiet", "--branch=main", SAMPLE / "tally.bundle", scratch.repo)
    Git(scratch.repo)("remote", "remove", "origin")
    for log in ("HEAD", "refs/heads/main"):
        shutil.copyfile(SAMPLE / "reflog-HEAD.txt", scratch.repo / ".git/logs" / log)


def add_history(scratch, source=SAMPLE):
    """Copy the `claude` and `codex` folders of `source`, as if their threads had been held in this home."""
    here = json.dumps(str(scratch.home), ensure_ascii=False)[1:-1].encode()
    for name, home in (("claude", scratch.claude_home), ("codex", scratch.codex_home)):
        home.mkdir(parents=True, exist_ok=True)
        for path in filter(Path.is_file, (source / name).rglob("*")):
            copy = home / path.relative_to(source / name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            opener = zstandard.open if path.suffix == ".zst" else open
            with opener(path, "rb") as original, opener(copy, "wb") as target:
                target.write(original.read().replace(RECORDED_HOME.encode(), here))
