"""Decode a JSONL transcript, keeping only the fields that a reader names."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, Annotated, TypeVar

import msgspec
import zstandard

from thread_replay.workspace.git.commands import printable

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
NULL = msgspec.Raw(b"null")

BLOCK_BYTES = 2**20
MOST_LINE_BYTES = 128 * 2**20
MOST_FILE_BYTES = 2**30
MOST_LINES = 1_000_000
MOST_BAD_LINES = 10_000
MOST_ROWS_ON_A_LINE = 10
MOST_REPAIRED_BYTES = 32 * 2**20
_BOM = b"\xef\xbb\xbf"
_LENIENT = json.JSONDecoder()
_ABOUT_USAGE = re.compile(rb'"(?:assistant|usage|token_count|token_usage_record)"')


@dataclass
class Damage:
    """What could not be read."""

    problems: list[str] = field(default_factory=list)
    hides_usage: bool = False
    is_cut: bool = False

    def add(self, path: Path, problem: str, *, hides_usage: bool) -> None:
        self.problems.append(f"{printable(str(path))}: {problem}.")
        self.hides_usage |= hides_usage


class _TooLarge(Exception):
    pass


def files_below(folder: Path, prefix: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """Follows symbolic links, and visits each folder once however many lead to it.

    The paths are strings, because every search lists the whole history and `Path` objects would double that time.
    """
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        try:
            stat = Path(parent).stat()
        except OSError:  # deleted since it was listed
            continue
        if (stat.st_dev, stat.st_ino) in visited:
            folders.clear()
            continue
        visited.add((stat.st_dev, stat.st_ino))
        folders.sort()
        yield from (f"{parent}/{name}" for name in names if name.startswith(prefix) and name.endswith(suffixes))


def all_rows(path: Path, decoder: "msgspec.json.Decoder[T]", damage: Damage) -> list[T]:
    """The same as `rows`, but quicker: a sound file is decoded many lines at a time."""
    found: list[T] = []
    with suppress(OSError, ValueError, RecursionError):
        if path.suffix == ".jsonl" and path.stat().st_size <= MOST_FILE_BYTES:
            with path.open("rb") as file:
                while len(found) <= MOST_LINES:
                    if not (block := file.read(BLOCK_BYTES) + file.readline(MOST_LINE_BYTES)):
                        return found
                    found += decoder.decode_lines(block)
    return list(rows(path, decoder, damage))


def rows(path: Path, decoder: "msgspec.json.Decoder[T]", damage: Damage) -> Iterator[T]:
    """Decode a file line by line. What cannot be read is noted in `damage`, and the rest is still returned."""
    bad: list[int] = []
    hides_usage, odd = False, 0
    try:
        with _open(path) as file:
            for number, line in enumerate(_lines(file, *_limits(path)), 1):
                try:
                    yield decoder.decode(line)
                except (ValueError, RecursionError):
                    if not line.removeprefix(_BOM).strip():
                        continue
                    if repaired := _repaired(line, decoder):
                        yield from repaired
                    else:
                        bad.append(number)
                        hides_usage = hides_usage or bool(_ABOUT_USAGE.search(line[:MOST_REPAIRED_BYTES]))
                    if (odd := odd + 1) >= MOST_BAD_LINES:
                        raise _TooLarge(f"{MOST_BAD_LINES:,} unreadable lines") from None
    except _TooLarge as limit:
        damage.add(path, f"read only up to the limit of {limit}", hides_usage=True)
        damage.is_cut = True
    except (OSError, zstandard.ZstdError) as error:
        damage.add(path, f"could not be read ({getattr(error, 'strerror', error)})", hides_usage=True)
        damage.is_cut = True
    if bad:
        problem = f"skipped {len(bad)} unreadable or oversized line(s), the first being line {bad[0]}"
        damage.add(path, problem, hides_usage=hides_usage)


def part(raw: msgspec.Raw | str, decoder: "msgspec.json.Decoder[T]") -> T | None:
    """Decode a field that was left raw. None if it has another shape, as in a kind of record that we do not know."""
    try:
        return decoder.decode(raw)
    except msgspec.ValidationError:
        return None
    except (ValueError, RecursionError):
        return next(iter(_repaired(raw.encode() if isinstance(raw, str) else bytes(raw), decoder)), None)


def moment(timestamp: str | None) -> datetime | None:
    try:
        at = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    if not 1970 < at.year < 3000:  # dates at the ends of the calendar overflow when they change zone
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def _open(path: Path) -> IO[bytes]:
    if path.suffix == ".zst":
        unpacked = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        return BufferedReader(unpacked, 2**16)
    return path.open("rb", buffering=2**16)


def _limits(path: Path) -> tuple[int, int]:
    """The most bytes and lines to read. Transcripts compress about tenfold, so far more means something else."""
    if path.suffix != ".zst":
        return MOST_FILE_BYTES, MOST_LINES
    size = path.stat().st_size
    return min(MOST_LINE_BYTES + 2**20 + 50 * size, MOST_FILE_BYTES), min(50_000 + size // 4, MOST_LINES)


def _lines(file: IO[bytes], most_bytes: int, most_lines: int) -> Iterator[bytes]:
    """The lines, up to the limits. An oversized one is cut to a stub, which the caller will report as unreadable."""
    size, skipping = 0, False
    for _ in range(most_lines):
        line = file.readline(MOST_LINE_BYTES)
        size += len(line)
        if not line:
            return
        if size > most_bytes:
            raise _TooLarge(f"{most_bytes // 2**20:,} MiB")
        cut = len(line) == MOST_LINE_BYTES and not line.endswith(b"\n")
        if not skipping:
            yield b"!" + line[:1000] if cut else line
        skipping = cut
    raise _TooLarge(f"{most_lines:,} lines")


def _repaired(line: bytes, decoder: "msgspec.json.Decoder[T]") -> list[T]:
    """The rows of a line that the strict decoder refused, or none if it is beyond repair.

    Agents write lone surrogates, and now and then several rows on one line. A crash can leave zero bytes before one.
    """
    if len(line) > MOST_REPAIRED_BYTES:
        return []
    text = line.removeprefix(_BOM).lstrip(b"\0").strip().decode(errors="replace")
    found: list[T] = []
    position = 0
    with suppress(ValueError, RecursionError):
        while position < len(text) and len(found) < MOST_ROWS_ON_A_LINE:
            value, position = _LENIENT.raw_decode(text, position)
            row = json.dumps(value, ensure_ascii=False)
            found.append(decoder.decode(row.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))
        return found if position == len(text) else []
    return []
