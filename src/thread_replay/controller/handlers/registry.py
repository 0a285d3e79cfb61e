"""Which function serves which operation."""

from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from pydantic import ValidationError

from thread_replay import __version__
from thread_replay.api.base import Operation, Q, R, Result
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.files import first_problem
from thread_replay.workspace.git import GitError

Handler = Callable[[Service, Caller, Q], Awaitable[R]]
_HANDLERS: dict[str, tuple[Operation[Any, Any], Handler[Any, Result]]] = {}


def handles(operation: Operation[Q, R]) -> Callable[[Handler[Q, R]], Handler[Q, R]]:
    def register(handler: Handler[Q, R]) -> Handler[Q, R]:
        _HANDLERS[operation.name] = operation, handler
        return handler

    return register


def load_handlers() -> None:
    """With them come the modes and the reports, which a new controller's first list of threads need not wait for."""
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")


async def dispatch(service: Service, name: str, caller: Caller, arguments: Mapping[str, object]) -> Result:
    """Serve one call, from a client or from the page."""
    wait = "If you have just upgraded, try again when the running batches have ended."
    if name not in _HANDLERS:
        load_handlers()
    if name not in _HANDLERS:
        raise Refusal(f"The running controller ({__version__}) has no operation {name!r}.", wait)
    operation, handler = _HANDLERS[name]
    if unknown := arguments.keys() - operation.request.model_fields.keys():
        raise Refusal(f"The running controller ({__version__}) does not know {', '.join(sorted(unknown))}.", wait)
    try:
        request = operation.request.model_validate(arguments)
    except ValidationError as error:
        raise Refusal(f"Bad argument {first_problem(error)}.", "Correct it and try again.") from error
    async with service.serving():
        try:
            return await handler(service, caller, request)
        except GitError as error:
            raise Refusal(f"{error}", "Check the repository with `git fsck`, and try again.") from error
        except OSError as error:
            remedy = f"Check the free space and the permissions there and in {service.store.folder}."
            raise Refusal(f"A file could not be read or written: {error}.", remedy) from error
