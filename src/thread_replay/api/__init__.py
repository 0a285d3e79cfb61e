"""The operations that clients rely on, with their requests and results. Add names freely; rename none."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from thread_replay.api.base import Operation

OPERATIONS: dict[str, Operation[Any, Any]] = {
    value.name: value
    for module in iter_modules(__path__)
    for value in vars(import_module(f"{__name__}.{module.name}")).values()
    if isinstance(value, Operation)
}
