"""What every record shares: a base class, ids, digests and the clock."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from thread_replay.errors import Refusal

FORMAT = 2
"""Of stored files. To raise it, add a step to storage/migrations.py."""


class Record(BaseModel):
    # Validators are built on first use, which keeps the MCP server's start-up short.
    model_config = ConfigDict(defer_build=True)


class Stored(Record):
    """A record that is a whole file."""

    format: int = FORMAT


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """A new id. It is random, so that it never reveals a model to a blind reviewer."""
    return secrets.token_hex(5)


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:24]


def by_prefix(prefix: str, ids: Iterable[str], noun: str, remedy: str) -> str:
    """The one id that `prefix` names."""
    wanted = prefix.strip()
    matches = [each for each in ids if wanted and each.startswith(wanted)]
    if wanted in matches:
        return wanted
    if not matches:
        raise Refusal(f"Unknown {noun} {prefix!r}.", remedy)
    if len(matches) > 1:
        some = ", ".join(sorted(matches)[:5])
        raise Refusal(f"The {noun} id {prefix!r} is ambiguous: it starts {some}.", "Give more of the id.")
    return matches[0]
