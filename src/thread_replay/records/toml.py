"""Read a TOML file that a person typed."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from thread_replay.errors import Refusal

M = TypeVar("M", bound=BaseModel)


def load_toml(path: Path, kind: type[M]) -> M:
    """Anything wrong is refused with its line. `kind` should forbid extra keys, so that none is silently ignored."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return kind.model_validate(tomllib.loads(text))
    except ValidationError as error:
        # A misspelled key also makes the right one missing, and is the more useful of the two to hear about.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = problem["loc"]
        where = f"{path}, line {line}" if (line := _line(text, place)) else str(path)
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(str(place[-1]).lower(), _keys(kind), n=1)
            hint = f"Did you mean {close[0]!r}?" if close and close[0] != place[-1] else "Move, correct or remove it."
            raise Refusal(f"{where}: unknown key {place[-1]!r}.", hint) from error
        name = ".".join(part for part in place if isinstance(part, str))
        raise Refusal(f"{where}: {name and name + ': '}{problem['msg']}.", "Correct that.") from error
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"Cannot read {path}: {error}.", "Correct the file; it must be TOML, saved as UTF-8.") from error


def _line(text: str, place: tuple[int | str, ...]) -> int | None:
    """Follow a path of keys down the file, since tomllib keeps no positions."""
    lines, start, found = text.split("\n"), 0, None
    for key, following in zip(place, (*place[1:], None), strict=True) if place else ():
        if isinstance(key, str):
            pattern = re.compile(rf"""^[^#]*?(?<![\w-])["']?{re.escape(key)}["']?\s*[]=.]""")
            if isinstance(following, int):
                pattern = re.compile(rf"\s*(\[\[\s*{re.escape(key)}\s*]]|{re.escape(key)}\s*=)")
            matches = [index for index in range(start, len(lines)) if pattern.match(lines[index])]
            if matches:
                start = matches[min(following, len(matches) - 1) if isinstance(following, int) else 0]
                found = start + 1
    return found


def _keys(kind: type[BaseModel]) -> list[str]:
    schema = kind.model_json_schema()
    return [key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", {})]
