"""The part of the user's setup that a run keeps: how to reach the provider, and which models it has."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.text import read_text
from thread_replay.workspace.sandbox.user_shell import matches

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


@dataclass(frozen=True)
class Login:
    """Holds secrets, so it is never stored or logged."""

    env: dict[str, str]
    settings: dict[str, object]

    @classmethod
    def of(cls, caller: Caller) -> "Login":
        theirs = _read(caller.claude_home / "settings.json")
        env = {name: value for name, value in caller.env.items() if not matches(name, *_DROPPED_VARIABLES)}
        env |= {name: str(value) for name, value in (caller.env | theirs.env).items() if _is_provider(name)}
        if caller.env.get("CLAUDE_CONFIG_DIR"):  # naming even the usual folder would select another login
            env["CLAUDE_CONFIG_DIR"] = str(caller.claude_home)
        return cls(env, theirs.model_dump(include=_SETTINGS))


def _is_provider(variable: str) -> bool:
    return matches(variable, *_PROVIDER_VARIABLES)


def _read(path: Path) -> _SettingsFile:
    """Passing over a broken file could send the user's code to another provider than the one it names."""
    try:
        return _SettingsFile.model_validate_json(read_text(path).strip() or "{}")
    except FileNotFoundError:
        return _SettingsFile()
    except (OSError, UnicodeError, ValidationError) as error:
        # A validation error's own text quotes the input, which may be a key.
        why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise Refusal(f"{path} cannot be read: {why}.", "Repair it; `claude doctor` checks it.") from None
