"""Looking after the installation."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result
from thread_replay.records.base import Record
from thread_replay.records.usage import Price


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


class PricesRequest(Request):
    refresh: bool = Field(False, description="Download the current price table first.")


class Prices(Result):
    refreshed_at: datetime | None
    prices: dict[str, Price | None]


PRICES = Operation("prices", PricesRequest, Prices, "Show the prices of the models in your history.", effect="harmless")
DELETE = Operation(
    "delete", DeleteRequest, Reclaimed, "Delete a batch with its patches and logs.", effect="needs_approval"
)
CLEAN = Operation("clean", Request, Reclaimed, "Remove caches and leftovers that no batch needs.", effect="harmless")
DOCTOR = Operation("doctor", Request, Diagnosis, "Check git, Codex, login, sandbox, history and prices.")
QUIT = Operation("quit", Request, Result, "End the background controller, unless a batch is running.")
