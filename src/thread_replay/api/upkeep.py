"""Looking after the installation."""

from typing import Literal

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


DOCTOR = Operation("doctor", Request, Diagnosis, "Check git, Codex, login, sandbox, history and prices.")
QUIT = Operation("quit", Request, Result, "End the background controller, unless a batch is running.")
