"""A tool call's arguments as its operation's request."""

import json
from contextlib import suppress
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import ValidationError

from thread_replay.api.base import Operation, Q
from thread_replay.storage.files import first_problem


def request_from(operation: Operation[Q, Any], schema: dict[str, Any], arguments: dict[str, Any]) -> Q:
    """A misspelled argument is refused, since a `stop` without it would end other work than was meant."""
    known = schema["properties"]
    if unknown := sorted(arguments.keys() - known):
        raise ToolError(f"Unknown argument {', '.join(unknown)}. {operation.tool} takes: {', '.join(known) or 'none'}.")
    try:
        request = operation.request.model_validate({name: _parsed(arguments[name], known[name]) for name in arguments})
    except ValidationError as error:
        raise ToolError(f"Bad argument {first_problem(error)}. Correct it and try again.") from error
    if most := operation.page_size:
        return request.model_copy(update={"limit": min(dict(request)["limit"] or most, most)})
    return request


def _parsed(value: object, schema: dict[str, Any]) -> object:
    """Some clients send a list or an object as JSON in a string."""
    takes_text = any(each.get("type") == "string" for each in schema.get("anyOf", [schema]))
    if isinstance(value, str) and not takes_text:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
