"""What has been said in a thread that Codex does not store, so that a new thread can go on from there."""

from collections.abc import Sequence
from typing import Any

from thread_replay.records.tasks import Exchange

Item = dict[str, Any]
_CODEXS_OWN = ("<turn_aborted>", "<environment_context>")


class Conversation:
    def __init__(self, earlier: Sequence[Exchange]) -> None:
        self.items = [item for exchange in earlier for item in _as_items(exchange)]

    def add(self, item: Item) -> None:
        """Instructions and tools are left out: a new thread has its own."""
        first: Item = next(iter(item.get("content") or []), {})
        if item.get("role") not in ("developer", "system") and not str(first.get("text")).startswith(_CODEXS_OWN):
            self.items.append(item)

    def compact(self) -> None:
        """Like Codex, keep what the user said, and the summary that the model has just written."""
        self.items = [*(item for item in self.items[:-1] if item.get("role") == "user"), *self.items[-1:]]


def _as_items(exchange: Exchange) -> list[Item]:
    said = (("user", "input_text", exchange.prompt), ("assistant", "output_text", exchange.reply))
    return [
        {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        for role, kind, text in said
        if text
    ]
