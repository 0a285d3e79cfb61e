"""Renew a ChatGPT login once, for all the Codex processes that share it.

Each process would renew it by itself in its last five minutes, all with the same single-use refresh token. But each
first looks whether the stored login has changed. So one renewal ahead of that time spares all the others.
"""

import asyncio
import base64
import json
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from thread_replay.errors import RunFailed
from thread_replay.records.caller import Caller

RENEW_AHEAD_SECONDS = 10 * 60
LOOK_SECONDS = 2  # one long timer would stand still while the machine sleeps
RETRY_SECONDS = 60
LONGEST_TRUST_SECONDS = 3600  # a login in the keyring changes without a sign
ANSWER_SECONDS = 30

AskToken = Callable[[bool], Awaitable[str | None]]
"""Asks a Codex process of its own for the ChatGPT access token, after renewing it if the argument is true."""


@dataclass
class _Login:
    lock: anyio.Lock = field(default_factory=anyio.Lock)
    due: float = 0
    """When to look at it again, by the wall clock."""
    saved: int | None = None
    """When auth.json was written, as of the last look."""


_logins: defaultdict[Path, _Login] = defaultdict(_Login)


@asynccontextmanager
async def kept_fresh(caller: Caller, ask_token: AskToken) -> AsyncIterator[None]:
    """Renew the login if it is near its end: before the block, and for as long as the block lasts."""
    in_keyring = caller.codex_config().get("cli_auth_credentials_store") in ("keyring", "auto")
    if not in_keyring and _saved(caller) is None:
        yield
        return
    login, ended = _logins[caller.codex_home], anyio.Event()

    async def keep_renewing() -> None:
        while not ended.is_set():
            await _renew_if_due(login, caller, ask_token)
            with anyio.move_on_after(LOOK_SECONDS):
                await ended.wait()

    await _renew_if_due(login, caller, ask_token)
    renewing = asyncio.create_task(keep_renewing())  # a task group would wrap the block's errors in a group
    try:
        yield
    finally:
        ended.set()
        with anyio.CancelScope(shield=True):
            await renewing


async def _renew_if_due(login: _Login, caller: Caller, ask_token: AskToken) -> None:
    async with login.lock:
        if time.time() < login.due and login.saved == _saved(caller):
            return
        due = 0.0
        # Shielded, since a renewal that is cut short loses the new token. One that fails is for the runs to report.
        with suppress(RunFailed), anyio.move_on_after(ANSWER_SECONDS, shield=True):
            due = _expiry(await ask_token(False)) - RENEW_AHEAD_SECONDS
            if due <= time.time():
                due = _expiry(await ask_token(True)) - RENEW_AHEAD_SECONDS
        now = time.time()
        login.due = min(due, now + LONGEST_TRUST_SECONDS) if due > now else now + RETRY_SECONDS
        login.saved = _saved(caller)


def _saved(caller: Caller) -> int | None:
    try:
        return (caller.codex_home / "auth.json").stat().st_mtime_ns
    except OSError:
        return None


def _expiry(token: str | None) -> float:
    """The `exp` claim of a JSON web token. Other logins do not expire."""
    try:
        return float(json.loads(base64.urlsafe_b64decode((token or "").split(".")[1] + "=="))["exp"])
    except (LookupError, TypeError, ValueError):
        return math.inf
