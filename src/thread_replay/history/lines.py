"""Decode a JSONL transcript, keeping only the fields that a reader names."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import zstandard

T = TypeVar("T")
_BOM = b"\xef\xbb\xbf"


def rows(path: Path, decoder: "msgspec.json.Decoder[T]", problems: list[str]) -> Iterator[T]:
    """A bad line or file is added to `problems`, and never hides the rest."""
    bad: list[int] = []
    try:
        with _open(path) as file:
            for number, line in enumerate(file, 1):
                try:
                    yield decoder.decode(line)
                except (ValueError, RecursionError):
                    if (row := _repaired(line, decoder)) is not None:
                        yield row
                    elif line.strip():
                        bad.append(number)
    except (OSError, zstandard.ZstdError) as error:
        problems.append(f"{path} could not be read: {error}")
    if bad:
        problems.append(f"{path}: skipped {len(bad)} unreadable line(s), the first being line {bad[0]}.")


def part(raw: msgspec.Raw, decoder: "msgspec.json.Decoder[T]") -> T | None:
    """Decode a field that was left raw. Another shape than expected is a record we do not know."""
    try:
        return decoder.decode(raw)
    except (ValueError, RecursionError):
        return _repaired(bytes(raw), decoder)


def moment(timestamp: str | None) -> datetime | None:
    try:
        at = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _open(path: Path) -> IO[bytes]:
    if path.suffix == ".zst":
        return BufferedReader(zstandard.open(path, "rb"))
    return path.open("rb", buffering=2**16)


def _repaired(line: bytes, decoder: "msgspec.json.Decoder[T]") -> T | None:
    """Agents write lone surrogates, which strict parsers reject."""
    try:
        text = json.dumps(json.loads(line.removeprefix(_BOM).decode(errors="replace")), ensure_ascii=False)
        return decoder.decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except (ValueError, RecursionError):
        return None
