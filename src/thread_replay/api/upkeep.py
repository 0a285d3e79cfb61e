"""Looking after the installation."""

from typing import Literal

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result
from thread_replay.records.base import Record


class Finding(Record):
    name: str
    level: Literal["ok", "warning", "problem"]
    message: str
    remedy: str = ""


class Diagnosis(Result):
    ok: bool
    checks: list[Finding]


class DeleteRequest(Request):
    batch: str = Field(min_length=1, description="A batch id, or a unique prefix.")


class Reclaimed(Result):
    freed_bytes: int


DELETE = Operation(
    "delete", DeleteRequest, Reclaimed, "Delete a batch with its patches and logs.", effect="needs_approval"
)
CLEAN = Operation("clean", Request, Reclaimed, "Remove caches and leftovers that no batch needs.", effect="harmless")
DOCTOR = Operation("doctor", Request, Diagnosis, "Check git, Codex, login, sandbox, history and prices.")
QUIT = Operation("quit", Request, Result, "End the background controller, unless a batch is running.")
