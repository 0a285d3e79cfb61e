"""Reading and writing state files: versioned, owner-only and replaced atomically."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from thread_replay.errors import Refusal
from thread_replay.records.base import FORMAT, Stored

S = TypeVar("S", bound=Stored)

# Each file has one fixed temporary name, so that crashes leave no litter. Writers must therefore take turns.
_writing = threading.Lock()


def read_record(path: Path, kind: type[S]) -> S:
    """Read a state file, of this format or an older one. Refuse one that is damaged or newer."""
    try:
        data = path.read_bytes()
        version = Stored.model_validate_json(data)
        if version.format > FORMAT:
            raise Refusal(
                f"{path} was written by a newer Thread Replay (format {version.format}; this one reads {FORMAT}).",
                "Upgrade Thread Replay. The file was left as it is.",
            )
        if "format" not in version.model_fields_set:
            raise _corrupt(path, "it has no format number")
        if version.format < FORMAT:
            return kind.model_validate(_migrated(data, kind, path))
        return kind.model_validate_json(data)
    except ValidationError as error:
        raise _corrupt(path, first_problem(error)) from error
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Restore the file or its permissions.") from error


def _migrated(data: bytes, kind: type[Stored], path: Path) -> object:
    from thread_replay.storage.migrations import migrate  # it reads files too, and a client seldom needs it

    try:
        return migrate(kind.__name__, json.loads(data), path)
    except (LookupError, TypeError, AttributeError) as error:
        raise _corrupt(path, f"it has no valid {error}") from error


def write_record(path: Path, record: Stored) -> None:
    write_bytes(path, record.model_dump_json(indent=1).encode())


def write_bytes(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file atomically. A cache need not be `durable`, which saves waiting for the disk."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.tmp")
    with _writing:
        with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        temporary.replace(path)


def keep_blob(folder: Path, data: bytes, suffix: str) -> Path:
    """Store `data` under its own hash, so that a key that covers the path covers the content."""
    path = folder / f"{hashlib.sha256(data).hexdigest()[:24]}{suffix}"
    if not path.exists():
        write_bytes(path, data)
    return path


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]


def _corrupt(path: Path, why: str) -> Refusal:
    return Refusal(f"{path} is corrupt ({why}).", "Restore it from a backup, or move it aside. It was left as it is.")
