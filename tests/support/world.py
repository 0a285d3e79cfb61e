"""A user's machine in miniature, driven through the real client and controller."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from tests.support.corpus import SIMPLE
from thread_replay.api import OPERATIONS
from thread_replay.workspace.processes import identify, sweep
from thread_replay.workspace.slots import Slots

CHEAP, DEAR = "gpt-5.6-luna", "gpt-5.6-sol"
PATIENCE = 180


def until(condition, what="the condition"):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Gate:
    """Holds a script's requests until it is opened, and counts how many it holds at once."""

    def __init__(self, script, holds=lambda request: True):
        self.script, self.holds = script, holds
        self.waiting = self.most = 0
        self._open, self._lock = threading.Event(), threading.Lock()

    def __call__(self, request):
        if self.holds(request):
            with self._lock:
                self.waiting += 1
                self.most = max(self.most, self.waiting)
            self._open.wait(PATIENCE)
            with self._lock:
                self.waiting -= 1
        return self.script(request)

    def open(self):
        self._open.set()


class World:
    def __init__(self, scratch, model):
        self.scratch, self.model = scratch, model
        self.home, self.repo, self.state = scratch.home, scratch.repo, scratch.state
        self.env, self.slots = scratch.env, Slots.of(scratch.state).folder
        self.configure_codex()

    def __enter__(self):
        return self

    def __exit__(self, *exc):
        # Some tests take the state folder away, and with it the file that names the controller.
        for each in psutil.process_iter(["cmdline"]):
            is_ours = (each.info["cmdline"] or [])[-2:] == ["thread_replay.controller", str(self.state)]
            if is_ours and (process := identify(each.pid)):
                sweep(process)
        if isinstance(self.model.script, Gate):
            self.model.script.open()

    def configure_codex(self, top="", provider="request_max_retries = 0\nstream_max_retries = 0\n"):
        (self.scratch.codex_home / "config.toml").write_text(self.model.config_toml(top) + provider)

    def configure(self, settings):
        self.state.mkdir(exist_ok=True)
        (self.state / "config.toml").write_text(settings)

    def call(self, name, /, **arguments):
        operation = OPERATIONS[name]
        return self.scratch.client(**self.env).call(operation, operation.request(**arguments))

    def cli(self, *arguments):
        command = [sys.executable, "-m", "thread_replay", *map(str, arguments)]
        return subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True, timeout=PATIENCE)

    def codex(self, *arguments):
        command = [self.scratch.codex, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True, check=True)

    def preview(self, **arguments):
        """A replay of one thread on one model, without tests or review, unless the arguments say otherwise."""
        return self.call(
            "preview", **{"threads": SIMPLE[:1], "models": [CHEAP], "reviewer": "none", "test": "none", **arguments}
        )

    def start(self, preview=None, **arguments):
        preview = preview or self.preview(**arguments)
        return self.call("start", key=preview.key, cap_usd=preview.cap_usd).batch

    def finish(self, batch=None):
        def ended():
            status = self.call("status", batch=batch, wait_seconds=10)
            return status.state != "running" and status

        return until(ended, "the batch to end")

    def replay(self, **arguments):
        return self.finish(self.start(**arguments))

    def controller_pid(self):
        """The pid of this world's controller, if one is running."""
        with suppress(OSError, ValueError, KeyError, psutil.Error):
            pid = json.loads((self.state / "controller.json").read_text())["pid"]
            if str(self.state) in psutil.Process(pid).cmdline():
                return pid
        return None
