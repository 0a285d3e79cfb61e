"""What the client and the controller agree on beneath the operations."""

import hashlib
import hmac
import re
from functools import cache
from pathlib import Path

from pydantic import JsonValue

from thread_replay import __version__
from thread_replay.records.base import Record
from thread_replay.records.caller import Caller

TOKEN_HEADER = "x-thread-replay-token"
REFUSED = 422
LEAVING = 503


class Call(Record):
    caller: Caller
    arguments: dict[str, JsonValue]


class Refused(Record):
    cause: str
    remedy: str


def proof(token: str, challenge: str) -> str:
    """Shows that a port still is the controller's, before a client sends its token and environment there."""
    return hmac.new(token.encode(), challenge.encode(), hashlib.sha256).hexdigest()


@cache
def build() -> tuple[int, ...]:
    """Orders installations: by version, then by when they were installed."""
    return (*map(int, re.findall(r"\d+", __version__)[:3]), int(Path(__file__).stat().st_mtime))
