"""Codex's config.toml."""

from pathlib import Path

import tomlkit

from thread_replay.agents.settings import AgentSettings, Document
from thread_replay.records.caller import Caller


class CodexSettings(AgentSettings):
    keys = ("model", "model_reasoning_effort")

    def path(self, caller: Caller) -> Path:
        return caller.codex_home / "config.toml"

    def parse(self, text: str) -> object:
        return tomlkit.parse(text)

    def dump(self, document: Document, former: str) -> str:
        return tomlkit.dumps(document)

    def provider_in(self, text: str) -> object:
        return self.table_of(self.document(text), "model_provider").get("model_provider", "openai")

    def table_of(self, document: Document, key: str) -> Document:
        """The active profile's table, where that sets the key."""
        profile: Document = document.get("profiles", {}).get(document.get("profile", ""), {})
        return profile if key in profile else document
