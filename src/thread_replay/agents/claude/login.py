"""The part of the user's setup that a run keeps: how to reach the provider, and which models it has."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from thread_replay.agents.claude.wire import Wire
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.text import read_text
from thread_replay.workspace.sandbox.user_shell import matches

F = TypeVar("F", bound=BaseModel)
_SETTINGS = {
    *("apiKeyHelper", "customHeadersHelper", "proxyAuthHelper", "awsAuthRefresh", "awsCredentialExport"),
    *("gcpAuthRefresh", "forceLoginMethod", "forceLoginOrgUUID"),
    *("model", "modelPicker", "modelOverrides", "availableModels"),
}
_PROVIDER_VARIABLES = (
    *("ANTHROPIC_*", "AWS_*", "AZURE_*", "GOOGLE_*", "GCLOUD_*", "CLOUD_ML_*", "VERTEX_*"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_*", "API_TIMEOUT_MS"),
    *("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DO_NOT_TRACK", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
    *(f"CLAUDE_CODE_USE_{name}" for name in ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "GATEWAY", "ANTHROPIC_*")),
    *("CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_CERT_STORE"),
    *("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "CLAUDE_CODE_MAX_RETRIES", "CLAUDE_SECURESTORAGE_CONFIG_DIR"),
)
# Claude Code has hundreds of switches, and some of them wrap the shell or load plugins.
_DROPPED_VARIABLES = ("CLAUDE*", "MAX_THINKING_TOKENS", "THREAD_REPLAY_*", "PLUGIN_*", "GIT_*", "OLDPWD")


class _SettingsFile(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    env: dict[str, str | bool] = Field(default_factory=dict)


class _Project(Wire):
    mcp_servers: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)


class _KeyAnswers(Wire):
    rejected: list[str] = Field(default_factory=list, description="The last 20 characters of each declined key.")


class UserConfig(_Project):
    """.claude.json, where Claude Code keeps what the person has told it."""

    projects: dict[str, _Project] = Field(default_factory=dict)
    custom_api_key_responses: _KeyAnswers = Field(default_factory=_KeyAnswers)

    @classmethod
    def of(cls, caller: Caller) -> "UserConfig":
        folder = caller.agent_homes["claude"] if caller.env.get("CLAUDE_CONFIG_DIR") else caller.home
        return _read(folder / ".claude.json", cls)


@dataclass(frozen=True)
class Login:
    """The variables and settings that reach the provider. They hold secrets, and are never stored or logged."""

    env: dict[str, str]
    settings: dict[str, object]

    @classmethod
    def of(cls, caller: Caller) -> "Login":
        theirs = _read(caller.agent_homes["claude"] / "settings.json", _SettingsFile)
        env = {name: value for name, value in caller.env.items() if not matches(name, *_DROPPED_VARIABLES)}
        env |= {name: str(value) for name, value in (caller.env | theirs.env).items() if _is_provider(name)}
        if caller.env.get("CLAUDE_CONFIG_DIR"):  # naming even the usual folder would select another login
            env["CLAUDE_CONFIG_DIR"] = str(caller.agent_homes["claude"])
        # Without a terminal, Claude Code would bill even a key that the person has told it not to use.
        key = env.get("ANTHROPIC_API_KEY", "").strip()
        if key and key[-20:] in UserConfig.of(caller).custom_api_key_responses.rejected:
            del env["ANTHROPIC_API_KEY"]
        return cls(env, theirs.model_dump(include=_SETTINGS))


def _is_provider(variable: str) -> bool:
    return matches(variable, *_PROVIDER_VARIABLES)


def _read(path: Path, kind: type[F]) -> F:
    """Read one of Claude Code's files. A broken one is refused, since it may name the provider or a declined key."""
    try:
        return kind.model_validate_json(read_text(path).strip() or "{}")
    except FileNotFoundError:
        return kind()
    except (OSError, UnicodeError, ValidationError) as error:
        # A validation error's own text quotes the input, which may be a key.
        why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise Refusal(f"{path} cannot be read: {why}.", "Repair it; `claude doctor` checks it.") from None
