"""open."""

import os
import sys
import webbrowser

from thread_replay.api.page import OPEN, Link
from thread_replay.cli.output import say
from thread_replay.cli.verbs import verb


@verb(OPEN, "batch")
def show_link(result: Link) -> None:
    say(result.url)
    say("The link works once, on this machine. `thread-replay --help` lists the commands.", "dim")
    if has_display():
        webbrowser.open(result.url)


def has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot show the page."""
    on_a_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    return on_a_mac or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
