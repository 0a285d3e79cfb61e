"""Make a CLI verb from an operation: each field of its request becomes an option of the same name."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from thread_replay.api.base import Operation, Q, R
from thread_replay.cli.output import as_flags, plain
from thread_replay.client import Client, refuse_broken_text
from thread_replay.errors import Refusal
from thread_replay.storage.files import first_problem

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
InDetail = Annotated[bool, typer.Option("--details", help="List every run and every caveat.")]
_ALIASES = {
    "models": ("--model", "-m"),
    "threads": ("--thread",),
    "turns": ("--turn",),
    "cap_usd": ("--cap",),
    "wait_seconds": ("--wait",),
}
_POSITIONAL = "positional_"


@contextmanager
def refusals(as_json: bool = False) -> Iterator[None]:
    """Print a refusal's cause and remedy, and exit with status 1."""
    try:
        yield
    except Refusal as refusal:
        if as_json:
            print(json.dumps({"error": {"cause": refusal.cause, "remedy": refusal.remedy}}, indent=2))
        print(plain(f"{refusal.cause}\n{as_flags(refusal.remedy)}"), file=sys.stderr)
        raise typer.Exit(1) from refusal


def add_verb(
    app: typer.Typer,
    operation: Operation[Any, R],
    show: Callable[[R], None],
    *positional: str,
    succeeded: Callable[[R], bool] = lambda result: True,
    details: Callable[[R], None] | None = None,
) -> None:
    """Add a command that calls `operation`, and prints its result with `show`.

    The `positional` fields of its request need no option name. `details` prints the result at length, which gives the
    command a `--details` option.
    """
    fields = operation.request.model_fields

    def command(as_json: bool, in_detail: bool = False, **typed: Any) -> None:
        with refusals(as_json):
            result = Client.from_environment().call(operation, _request(operation, typed))
            if as_json:
                print(result.model_dump_json(indent=2))
            else:
                (details if details and in_detail else show)(result)
        if not succeeded(result):
            raise typer.Exit(1)

    types = {_POSITIONAL + name: _argument(name, fields[name]) for name in positional}
    types |= {name: _option(name, field, hidden=name in positional) for name, field in fields.items()}
    types |= {"as_json": AsJson, "in_detail": InDetail} if details else {"as_json": AsJson}
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in types.items()
    ]
    command.__annotations__ = types
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    app.command(operation.name, help=operation.description)(command)


def _shape(field: FieldInfo) -> str:
    """How a field is typed on the command line: as a flag, a list, JSON or text."""
    kind = field.annotation
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    inner = get_args(kind)[0] if get_origin(kind) is list else kind
    if get_origin(kind) is dict or (isinstance(inner, type) and issubclass(inner, BaseModel)):
        return "json"
    return "flag" if kind is bool else "list" if get_origin(kind) is list else "text"


def _typed_as(field: FieldInfo) -> Any:
    return {"flag": bool | None, "list": list[str] | None}.get(_shape(field), str | None)


def _argument(name: str, field: FieldInfo) -> Any:
    return Annotated[_typed_as(field), typer.Argument(metavar=name.upper(), help=field.description)]


def _option(name: str, field: FieldInfo, *, hidden: bool) -> Any:
    hint = {"json": " As JSON, or @FILE.", "list": " Repeat it, or use commas."}.get(_shape(field), "")
    names = (f"--{name.replace('_', '-')}", *_ALIASES.get(name, ()))
    return Annotated[_typed_as(field), typer.Option(*names, help=f"{field.description or ''}{hint}", hidden=hidden)]


def _request(operation: Operation[Any, Any], typed: Mapping[str, Any]) -> Any:
    arguments = {}
    for name, field in operation.request.model_fields.items():
        given = [value for value in (typed.get(_POSITIONAL + name), typed[name]) if value not in (None, [])]
        if given and _shape(field) == "list":
            arguments[name] = [item for values in given for value in values for item in value.split(",") if item]
        elif given:
            arguments[name] = _json(name, given[0]) if _shape(field) == "json" else given[0]
    return request_of(operation, arguments)


def request_of(operation: Operation[Q, Any], arguments: Mapping[str, object]) -> Q:
    """An operation's request, or a refusal that names the bad argument."""
    refuse_broken_text(arguments)
    try:
        return operation.request.model_validate(arguments)
    except ValidationError as error:
        remedy = f"See `thread-replay {operation.name} --help`."
        raise Refusal(f"Bad argument {first_problem(error)}.", remedy) from error


def _json(name: str, typed: str) -> Any:
    try:
        return json.loads(Path(typed[1:]).expanduser().read_bytes() if typed.startswith("@") else typed)
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal(f"Cannot read {name}: {error}.", "Give JSON, or @ and the path of a JSON file.") from error
