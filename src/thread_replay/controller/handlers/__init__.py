"""The operations of `thread_replay.api`. Each module of this package registers its handlers when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

from thread_replay.controller.handlers.registry import dispatch

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["dispatch"]
