"""The one way to the controller: find it, or start it, and call an operation."""

from __future__ import annotations

import json
import os
import secrets
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from thread_replay.api.base import Operation, Q, R, Request
from thread_replay.api.transport import LEAVING, TOKEN_HEADER, Call, Refused, build, proof
from thread_replay.api.upkeep import QUIT
from thread_replay.errors import Refusal
from thread_replay.paths import address_file, config_file, log_file, state_folder
from thread_replay.records.caller import Address, Caller
from thread_replay.starting import Detached, start_controller
from thread_replay.storage.files import read_record

START_SECONDS = 60
HELLO_SECONDS = 20
ANSWER_SECONDS = 1800


class Unreachable(Exception):
    """No controller took the call, so nothing happened and it is safe to call again."""


@dataclass(frozen=True)
class Client:
    state: Path
    caller: Caller

    @classmethod
    def from_environment(cls) -> Client:
        env = {name: value for name, value in os.environ.items() if _is_text(name + value)}
        folder = _current_folder()
        from_codex = "CODEX_THREAD_ID" in env  # its commands may have a terminal, and are not told of an approval
        caller = Caller(
            env=env,
            folder=folder or Path.home(),
            at_work=folder is not None,
            home=Path.home(),
            config_file=config_file(),
            parent_codex=_parent_codex(),
            in_person=os.isatty(0) and not from_codex,
            unasked=from_codex,
        )
        return cls(state_folder(), caller)

    def call(self, operation: Operation[Q, R], request: Q) -> R:
        refuse_broken_text(request.model_dump() | self.caller.model_dump())
        deadline = time.monotonic() + START_SECONDS
        started: Detached | None = None
        may_replace = operation.name != QUIT.name
        while time.monotonic() < deadline:
            try:
                address = self._address()
                if may_replace and address.build < build():
                    with suppress(Refusal):  # a busy one stays, and serves what it knows
                        self._send(address, QUIT, Request())
                    may_replace = False
                return self._send(address, operation, request)
            except Unreachable:
                if started and started.poll():
                    raise self._will_not_start() from None
                if started is None or started.poll() == 0:
                    started = self._spawn()
                time.sleep(0.005)
        raise self._will_not_start()

    def warm_up(self) -> None:
        """Start a controller if there seems to be none, without waiting for it."""
        with suppress(Unreachable):
            if psutil.pid_exists(self._address().pid):
                return
        with suppress(Refusal):  # the first call will say so
            self._spawn()

    def quit(self) -> bool:
        """End an idle controller and wait for that. Returns whether there was one."""
        try:
            address = self._address()
            self._send(address, QUIT, Request())
        except Unreachable:
            return False
        with suppress(psutil.Error):
            process, deadline = psutil.Process(address.pid), time.monotonic() + HELLO_SECONDS
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
        return True

    def _address(self) -> Address:
        try:
            return read_record(address_file(self.state), Address)
        except Refusal as error:  # it only says where a process is, and the next controller writes it anew
            raise Unreachable from error

    def _send(self, address: Address, operation: Operation[Q, R], request: Q) -> R:
        call = Call(caller=self.caller, arguments=request.model_dump(mode="json", exclude_defaults=True))
        with closing(HTTPConnection("127.0.0.1", address.port, timeout=HELLO_SECONDS)) as connection:
            _greet(connection, address)
            try:
                connection.sock.settimeout(ANSWER_SECONDS)
                headers = {TOKEN_HEADER: address.token, "content-type": "application/json"}
                connection.request("POST", f"/api/{operation.name}", call.model_dump_json().encode(), headers)
                response = connection.getresponse()
                body = response.read()
            except (OSError, HTTPException) as error:
                if operation.effect != "needs_approval":
                    raise Unreachable from error
                cause = f"The controller went away during `{operation.name}`."
                raise Refusal(cause, "Check the status. Starting the same key again is safe.") from error
        if response.status == LEAVING:
            raise Unreachable
        if response.status != 200:
            refused = Refused.model_validate_json(body)
            raise Refusal(refused.cause, refused.remedy)
        return operation.result.model_validate_json(body)

    def _spawn(self) -> Detached:
        try:
            return start_controller(self.state, self.caller.env)
        except OSError as error:
            cause = f"The state folder {self.state} cannot be written: {error.strerror}."
            raise Refusal(cause, "Fix that, or set THREAD_REPLAY_HOME to another folder.") from error

    def _will_not_start(self) -> Refusal:
        log = log_file(self.state)
        last = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""
        return Refusal(f"The controller did not start. {last}".strip(), f"See {log}.")


def refuse_broken_text(arguments: Mapping[str, object]) -> None:
    """Bytes that are not UTF-8 reach Python as lone surrogates, which JSON cannot carry."""
    for name, value in arguments.items():
        if not _is_text(json.dumps(value, ensure_ascii=False, default=str)):
            cause = f"`{name}` holds bytes that are not UTF-8 text, such as an accented letter in Latin-1."
            raise Refusal(cause, "Convert it (`iconv -f latin1 -t utf-8`), or set your terminal to UTF-8.")


def _current_folder() -> Path | None:
    """A deleted folder keeps the name that the shell knows it by, so that a refusal can say what is missing."""
    try:
        folder = str(Path.cwd())
    except OSError:
        folder = os.environ.get("PWD", "")
    return Path(folder) if folder.startswith("/") and _is_text(folder) else None


def _greet(connection: HTTPConnection, address: Address) -> None:
    """Have the port prove that it is the controller's, before it is sent a token or an environment."""
    challenge = secrets.token_hex(16)
    try:
        connection.request("GET", f"/hello?challenge={challenge}")
        answer = connection.getresponse().read(4096)
    except (OSError, HTTPException) as error:
        raise Unreachable from error
    if answer != proof(address.token, challenge).encode() or connection.sock is None:
        raise Unreachable


def _parent_codex() -> Path | None:
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:4]:
            if parent.name() == "codex":
                return Path(parent.exe())
    return None


def _is_text(value: str) -> bool:
    return value.encode(errors="replace").decode() == value
