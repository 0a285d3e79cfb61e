"""Claude Code's settings.json."""

import json
from pathlib import Path

from thread_replay.agents.claude.account import NO_EFFORT
from thread_replay.agents.settings import AgentSettings, Defaults, Document
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice

_CHOOSE_A_PROVIDER = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_")


class ClaudeSettings(AgentSettings):
    keys = ("model", "effortLevel")
    empty = "{}\n"

    def path(self, caller: Caller) -> Path:
        return caller.agent_homes["claude"] / "settings.json"

    def parse(self, text: str) -> object:
        return json.loads(text.strip() or self.empty)

    def dump(self, document: Document, former: str) -> str:
        indent = next((line[: -len(line.lstrip())] for line in former.splitlines()[1:2] if line.strip()), "  ")
        return json.dumps(document, indent=indent, ensure_ascii=False) + "\n"

    def provider_in(self, text: str) -> object:
        env = self.document(text).get("env")
        return {name: env[name] for name in env if name.startswith(_CHOOSE_A_PROVIDER)} if isinstance(env, dict) else {}

    def defaults_for(self, model: ModelChoice) -> Defaults:
        return model.name, None if model.effort == NO_EFFORT else model.effort
