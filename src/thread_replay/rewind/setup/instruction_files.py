"""Warn of a repository's instructions for agents that would reach them garbled."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from thread_replay.agents.project_docs import INSTRUCTION_FILES
from thread_replay.records.tasks import Check
from thread_replay.rewind.readiness.checks import caveat_on
from thread_replay.rewind.repository import Repository

_NOT_UTF_8 = re.compile("[\0\udc80-\udcff]")  # UTF-16 has zero bytes, and other bad bytes are read as surrogates


def garbled_instructions(repository: Repository, commit: str, subfolder: str) -> Iterator[Check]:
    start = PurePosixPath(subfolder)
    paths = [str(folder / name) for folder in (start, *start.parents) for name in INSTRUCTION_FILES]
    if garbled := [path for path, text in repository.files(commit, paths).items() if _NOT_UTF_8.search(text or "")]:
        topic = "Agents get these instructions garbled, as they are not saved as UTF-8"
        yield caveat_on(
            "instructions_garbled",
            topic,
            garbled,
            "Convert them, from UTF-16 for example, and commit. Older commits stay as they are.",
        )
