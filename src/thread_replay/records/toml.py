"""Read a TOML file that a person typed."""

import re
import tomllib
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from thread_replay.errors import Refusal
from thread_replay.text import read_text

M = TypeVar("M", bound=BaseModel)
_QUOTES = 'Text goes in straight quotes, and so does a name with a dot or a slash, as in [prices."gpt-5.5"].'


def load_toml(path: Path, kind: type[M], extra: Literal["forbid", "ignore"] = "forbid") -> M:
    """Read a file into `kind`, or refuse it with the faulty line. `extra` is what an unknown key meets with."""
    try:
        text = read_text(path)
        return kind.model_validate(tomllib.loads(text), extra=extra)
    except ValidationError as error:
        # A misspelled key also makes the right one missing, and is the more useful of the two to hear about.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = problem["loc"]
        where = f"{path}, line {line}" if (line := _line(text, place)) else str(path)
        if problem["type"] == "extra_forbidden":
            raise Refusal(f"{where}: unknown key {place[-1]!r}.", f"Correct or remove it. {_QUOTES}") from error
        name = ".".join(part for part in place if isinstance(part, str))
        raise Refusal(f"{where}: {name and name + ': '}{problem['msg']}.", "Correct that.") from error
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error
    except UnicodeError as error:
        raise Refusal(f"Cannot read {path}: it is not UTF-8.", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"Cannot read {path}: {error}.", f"It must be TOML, saved as UTF-8. {_QUOTES}") from error


def _line(text: str, place: tuple[int | str, ...]) -> int | None:
    """The number of the line that sets the key at `place`. It is searched for, since tomllib keeps no positions."""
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
