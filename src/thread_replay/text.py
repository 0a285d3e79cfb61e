"""Reading text that a person or another program saved: UTF-8, with or without an encoding mark."""

import io
from pathlib import Path
from typing import Literal

Errors = Literal["strict", "replace"]
"""What to do with bytes that are not UTF-8: raise a UnicodeError, or put a placeholder for each."""


def read_text(path: Path, errors: Errors = "strict") -> str:
    return as_text(path.read_bytes(), errors)


def as_text(data: bytes, errors: Errors = "strict") -> str:
    """Decode a file's content. Every line end becomes a plain newline."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()
