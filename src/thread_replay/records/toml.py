"""Read a TOML file that a person typed."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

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
            raise Refusal(f"{where}: unknown key {place[-1]!r}.", _key_hint(problem, _keys(kind))) from error
        name = ".".join(part for part in place if isinstance(part, str))
        raise Refusal(f"{where}: {name and name + ': '}{problem['msg']}.", "Correct that.") from error
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error
    except UnicodeError as error:
        raise Refusal(f"Cannot read {path}: it is UTF-16, or otherwise not UTF-8.", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"Cannot read {path}: {error}.", _syntax_hint(text, str(error))) from error


def closest_key(typed: str, keys: Iterable[str]) -> str | None:
    """The key that `typed` is, or seems to be in another case or spelling."""
    return next(iter(difflib.get_close_matches(typed.lower(), list(keys), n=1, cutoff=0.7)), None)


def _key_hint(problem: ErrorDetails, keys: list[str]) -> str:
    *parents, key = map(str, problem["loc"])
    if (close := closest_key(key, keys)) and close != key:
        return f"Did you mean {close!r}?"
    # TOML reads [prices.gpt-5.5] as a table "5" within a table "gpt-5".
    if parents and parents[-1] not in keys and not parents[-1].isdigit() and isinstance(problem["input"], dict):
        parts, inner = [parents[-1], key], problem["input"]
        while len(inner) == 1 and (part := next(iter(inner))) not in keys and isinstance(inner[part], dict):
            parts, inner = [*parts, part], inner[part]
        return _quote_it(".".join(parents[:-1]), ".".join(parts))
    return "Move, correct or remove it."


def _syntax_hint(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    if "\0" in text:
        return "It seems to be UTF-16. Save it as UTF-8."
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return 'Use straight quotes (") in place of curly ones.'
    if "\xa0" in line:
        return "That line has a no-break space. Put an ordinary space in its place."
    if line.startswith("```"):
        return "Remove the Markdown fences (```) around the text."
    if header := re.match(r"""\s*\[\s*([\w-]+)\.([^"']*[^\w.\]"'-][^"']*?)\s*]\s*(#.*)?$""", line, re.ASCII):
        return _quote_it(header[1], header[2])
    if name := re.match(r"""\s*([\w.-]*[~/:@][^\s"'=]*)\s*=""", line):
        return f'Put the name in quotes: "{name[1]}".'
    if re.match(r"[^=]+=[\s\[]*(?!true|false)[A-Za-z~/.]", line):
        return "Put text in quotes."
    return "Correct the file; it must be TOML, saved as UTF-8."


def _quote_it(table: str, name: str) -> str:
    return f'Put the name in quotes: [{table}."{name}"].'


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
