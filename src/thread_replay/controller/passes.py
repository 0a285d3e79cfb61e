"""Who may use the page.

A link carries a launch code, which works once. The browser tab trades it for a token. A request with that token acts as
the client that asked for the link, with its folders and environment.
"""

import secrets
from datetime import datetime, timedelta

from thread_replay.records.base import now
from thread_replay.records.caller import Caller

CODE_LIFE = timedelta(minutes=10)


class Passes:
    """The launch codes and tab tokens. They stay in memory, since a caller's environment holds secrets."""

    def __init__(self, code_life: timedelta = CODE_LIFE) -> None:
        self._code_life = code_life
        self._codes: dict[str, tuple[Caller, datetime]] = {}
        self._tokens: dict[str, Caller] = {}

    def new_code(self, caller: Caller) -> str:
        code = secrets.token_urlsafe(24)
        self._codes[code] = caller, now() + self._code_life
        return code

    def trade(self, code: str) -> str | None:
        """The token for a code that is neither used nor expired."""
        self._codes = {each: held for each, held in self._codes.items() if held[1] > now()}
        if code not in self._codes:
            return None
        token = secrets.token_urlsafe(32)
        self._tokens[token], _ = self._codes.pop(code)
        return token

    def caller(self, token: str) -> Caller | None:
        return self._tokens.get(token)
