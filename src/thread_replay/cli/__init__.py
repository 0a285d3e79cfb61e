"""The command line. Each module of this package adds its verbs when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

from thread_replay.cli.verbs import app

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["app"]
