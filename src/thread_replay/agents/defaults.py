"""The model and effort that the person's own agent starts with: reading them, and the text that would change them."""

import json
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.models import AgentName

KEYS: dict[AgentName, tuple[str, str]] = {
    "codex": ("model", "model_reasoning_effort"),
    "claude": ("model", "effortLevel"),
}
Defaults = tuple[str | None, str | None]
"""A model and an effort. None is a key that is not set."""
_MARK = "\ufeff"


def config_path(agent: AgentName, caller: Caller) -> Path:
    return caller.codex_home / "config.toml" if agent == "codex" else caller.claude_home / "settings.json"


def read_config(path: Path) -> str:
    """With its line ends and any encoding mark. A missing file is an empty one."""
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeError as error:
        raise Refusal(f"{path} is not in UTF-8.", "Save it as UTF-8. It was left as it is.") from error


def configured_effort(agent: AgentName, caller: Caller) -> str | None:
    with suppress(Refusal, OSError):
        return defaults_in(read_config(config_path(agent, caller)), agent)[1]
    return None


def defaults_in(text: str, agent: AgentName) -> Defaults:
    document = _parsed(text, agent)
    model, effort = (_holder(document, key).get(key) for key in KEYS[agent])
    return model and str(model), effort and str(effort)


def with_defaults(text: str, agent: AgentName, defaults: Defaults) -> str:
    """`text` with these two keys changed, and its comments, order and line ends as they were."""
    if defaults == defaults_in(text, agent):
        return text
    document = _parsed(text, agent)
    for key, value in zip(KEYS[agent], defaults, strict=True):
        if value is None:
            _holder(document, key).pop(key, None)
        elif _holder(document, key).get(key) != value:
            _holder(document, key)[key] = value
    if agent == "codex":
        changed = tomlkit.dumps(document)
    else:
        indent = next((line[: -len(line.lstrip())] for line in text.splitlines()[1:2] if line.strip()), "  ")
        changed = json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
    return _MARK * text.startswith(_MARK) + (changed.replace("\n", "\r\n") if "\r\n" in text else changed)


def _parsed(text: str, agent: AgentName) -> MutableMapping[str, Any]:
    plain = text.removeprefix(_MARK).replace("\r\n", "\n")
    remedy = "Correct it, and try again. It was left as it is."
    try:
        document = tomlkit.parse(plain) if agent == "codex" else json.loads(plain.strip() or "{}")
    except ValueError as error:
        raise Refusal(f"The configuration of {agent.capitalize()} cannot be read: {error}.", remedy) from error
    if not isinstance(document, dict):
        raise Refusal(f"The configuration of {agent.capitalize()} is not an object.", remedy)
    return document


def _holder(document: MutableMapping[str, Any], key: str) -> MutableMapping[str, Any]:
    """The table whose value counts: the active profile's, where that sets the key."""
    profile: MutableMapping[str, Any] = document.get("profiles", {}).get(document.get("profile", ""), {})
    return profile if key in profile else document
