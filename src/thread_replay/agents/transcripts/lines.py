"""Decode a JSONL transcript, keeping only the fields that a reader names."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, Annotated, TypeVar

import msgspec
import zstandard

from thread_replay.workspace.git.commands import printable

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
NULL = msgspec.Raw(b"null")

BLOCK_BYTES = 2**17
MOST_BYTES_AT_ONCE = 2**21
MOST_LINE_BYTES = 128 * 2**20
MOST_FILE_BYTES = 2**30
MOST_HELD_BYTES = 320 * 2**20
MOST_LINES = 1_000_000
MOST_BAD_LINES = 10_000
MOST_ROWS_ON_A_LINE = 10
MOST_REPAIRED_BYTES = 32 * 2**20
_MOMENTS = list[Annotated[datetime, msgspec.Meta(tz=True)]]
_LENIENT = json.JSONDecoder()
_ABOUT_USAGE = re.compile(rb'"(?:assistant|usage|token_count|token_usage_record)"')


@dataclass
class Damage:
    """What could not be read of one thread's files, and how near their reading is to its limit on memory."""

    problems: list[str] = field(default_factory=list)
    hides_usage: bool = False
    is_cut: bool = False
    held: int = 0
    """About how many bytes the reader has kept so far. It adds to this as it goes."""

    def add(self, path: Path, problem: str, *, hides_usage: bool) -> None:
        self.problems.append(f"{printable(str(path))}: {problem}.")
        self.hides_usage |= hides_usage


class _TooLarge(Exception):
    pass


def files_below(folder: Path, prefix: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    """List the matching files below a folder. It follows symbolic links, and visits each folder once.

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


def rows(path: Path, decoder: "msgspec.json.Decoder[T]", damage: Damage, block_bytes: int = BLOCK_BYTES) -> Iterator[T]:
    """Decode a file a block at a time. What cannot be read is noted in `damage`, and the rest is still returned.

    A raw field of a row keeps its whole block in memory, so a reader copies what it wants to keep.
    """
    salvage, lines = _Salvage(), 0
    try:
        most_bytes, most_lines = _limits(path)
        with _open(path) as file:
            for block in _blocks(file, block_bytes, most_bytes):
                found = _sound_rows(block, decoder)
                yield from salvage.rows(block, lines, decoder) if found is None else found
                lines += block.count(b"\n") if found is None else len(found)
                if lines > most_lines:
                    raise _TooLarge(f"{most_lines:,} lines")
                if damage.held > MOST_HELD_BYTES:
                    raise _TooLarge(f"{MOST_HELD_BYTES // 2**20} MiB of conversation")
    except _TooLarge as limit:
        damage.add(path, f"read only up to the limit of {limit}", hides_usage=True)
        damage.is_cut = True
    except (OSError, zstandard.ZstdError) as error:
        damage.add(path, f"could not be read ({getattr(error, 'strerror', error)})", hides_usage=True)
        damage.is_cut = True
    if bad := salvage.bad:
        problem = f"skipped {len(bad)} unreadable or oversized line(s), the first being line {bad[0]}"
        damage.add(path, problem, hides_usage=salvage.hides_usage)


def first_row(path: Path, decoder: "msgspec.json.Decoder[T]", is_wanted: Callable[[T], object]) -> T | None:
    return next(filter(is_wanted, rows(path, decoder, Damage(), block_bytes=1)), None)


def part(raw: msgspec.Raw | str, decoder: "msgspec.json.Decoder[T]") -> T | None:
    """Decode a field that was left raw. None if it has another shape, as in a kind of record that we do not know."""
    try:
        return decoder.decode(raw)
    except msgspec.ValidationError:
        return None
    except (ValueError, RecursionError):
        return next(iter(_repaired(raw.encode() if isinstance(raw, str) else bytes(raw), decoder)), None)


def moment(timestamp: str | None) -> datetime | None:
    """Parse a timestamp, as UTC if it names no zone. Returns None if it is missing or unsound."""
    try:
        at = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    if not 1970 < at.year < 3000:  # dates at the ends of the calendar overflow when they change zone
        return None
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def moments(timestamps: list[str | None]) -> Sequence[datetime | None]:
    """Parse many timestamps, in one call where all of them are sound."""
    try:
        return msgspec.convert(timestamps, _MOMENTS)
    except msgspec.ValidationError:
        return list(map(moment, timestamps))


def _open(path: Path) -> IO[bytes]:
    if path.suffix == ".zst":
        unpacked = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        return BufferedReader(unpacked, 2**16)
    return path.open("rb", buffering=2**16)


def _limits(path: Path) -> tuple[int, int]:
    """Return the most bytes and lines to read. A file that unpacks to far more than tenfold is no transcript."""
    if path.suffix != ".zst":
        return MOST_FILE_BYTES, MOST_LINES
    size = path.stat().st_size
    return min(MOST_LINE_BYTES + 2**20 + 50 * size, MOST_FILE_BYTES), min(50_000 + size // 4, MOST_LINES)


def _blocks(file: IO[bytes], block_bytes: int, most_bytes: int) -> Iterator[bytes]:
    """Yield runs of whole lines. An oversized line is cut to a stub, which will be reported as unreadable."""
    size = 0
    while block := file.read(block_bytes):
        rest = b"" if block.endswith(b"\n") else file.readline(MOST_LINE_BYTES)
        size += len(block) + len(rest)
        if len(rest) == MOST_LINE_BYTES and not rest.endswith(b"\n"):
            rest = rest[:1000] + b"\0\n"
            while size <= most_bytes and (skipped := file.readline(BLOCK_BYTES)):
                size += len(skipped)
                if skipped.endswith(b"\n"):
                    break
        block, rest = block + rest, b""
        yield block
        if size > most_bytes:
            raise _TooLarge(f"{most_bytes // 2**20:,} MiB")


def _sound_rows(block: bytes, decoder: "msgspec.json.Decoder[T]") -> list[T] | None:
    """Decode many lines in one call. None if that fails, or a line is so long that it could hide countless rows."""
    try:
        return decoder.decode_lines(block) if len(block) <= MOST_BYTES_AT_ONCE else None
    except (ValueError, RecursionError):
        return None


@dataclass
class _Salvage:
    """Decodes a file's unsound blocks line by line, and remembers which lines were beyond repair."""

    bad: list[int] = field(default_factory=list)
    odd: int = 0
    hides_usage: bool = False

    def rows(self, block: bytes, lines_before: int, decoder: "msgspec.json.Decoder[T]") -> Iterator[T]:
        for number, line in enumerate(BytesIO(block), lines_before + 1):
            if line.isspace():
                continue
            try:
                yield decoder.decode(line)
            except (ValueError, RecursionError):
                if repaired := _repaired(line, decoder):
                    yield from repaired
                else:
                    self.bad.append(number)
                    self.hides_usage |= bool(_ABOUT_USAGE.search(line, 0, MOST_REPAIRED_BYTES))
                self.odd += 1
                if self.odd >= MOST_BAD_LINES:
                    raise _TooLarge(f"{MOST_BAD_LINES:,} unreadable lines") from None


def _repaired(line: bytes, decoder: "msgspec.json.Decoder[T]") -> list[T]:
    """Return the rows of a line that the strict decoder refused, or none if it is beyond repair.

    Agents write lone surrogates, and now and then several rows on one line. A crash can leave zero bytes before one.
    """
    if len(line) > MOST_REPAIRED_BYTES:
        return []
    text = line.decode("utf-8-sig", "replace").lstrip("\0").strip()
    found: list[T] = []
    position = 0
    with suppress(ValueError, RecursionError):
        while position < len(text) and len(found) < MOST_ROWS_ON_A_LINE:
            value, position = _LENIENT.raw_decode(text, position)
            row = json.dumps(value, ensure_ascii=False)
            found.append(decoder.decode(row.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))
        return found if position == len(text) else []
    return []
