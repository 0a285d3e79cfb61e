"""The kinds of batch. Each is a package here that defines `MODE`, and plans store its name."""

from importlib import import_module
from pkgutil import iter_modules

from thread_replay.errors import Refusal
from thread_replay.modes.mode import Mode

MODES: dict[str, Mode] = {
    module.name: import_module(f"{__name__}.{module.name}").MODE for module in iter_modules(__path__) if module.ispkg
}


def mode_named(name: str) -> Mode:
    if name not in MODES:
        raise Refusal(f"This version of Thread Replay does not know batches of the kind {name!r}.", "Upgrade it.")
    return MODES[name]
