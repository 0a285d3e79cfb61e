"""The `open` command, and opening a browser."""

import os
import subprocess
import sys

from thread_replay.api.page import Link
from thread_replay.cli.output import say


def show_link(result: Link) -> None:
    say(result.url)
    say("The link works once, on this machine. `thread-replay --help` lists the commands.", "dim")
    if has_display():
        open_browser(result.url)


def open_browser(url: str) -> None:
    """In a process of its own: `webbrowser` waits for some browsers to close, and they write to our terminal."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "webbrowser", url]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def has_display() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot show the page."""
    if "BROWSER" in os.environ:
        return bool(os.environ["BROWSER"])
    on_a_mac = sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
    return on_a_mac or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
