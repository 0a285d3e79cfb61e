"""One model goes by different names at Bedrock, Vertex, OpenRouter and other providers."""

import re
from functools import cache

_PROVIDER = re.compile(r"^(?:.*[/.]|databricks-|anthropic--?|openai-)(?=claude-|gpt-|codex-|o\d)")
_PROVIDERS_SUFFIX = re.compile(
    r"(-v\d+(:\d+(:\w+)?)?|:0|@(latest|default)|:(beta|thinking|nitro|floor|exacto)|\[1m\])+$"
)


@cache
def makers_name(model: str) -> str:
    """A model's name as its maker spells it. An unknown name is kept.

    `us.anthropic.claude-sonnet-4-5-20250929-v1:0` becomes `claude-sonnet-4-5-20250929`.
    """
    name = _PROVIDER.sub("", model.strip().lower())
    if not re.match(r"claude-|gpt-|codex-|o\d", name):
        return model
    name = re.sub(r"(-v\d+)?@", "-", _PROVIDERS_SUFFIX.sub("", name))
    return name.replace(".", "-") if name.startswith("claude-") else name


@cache
def undated_name(model: str) -> str:
    """A name that is the same for every spelling and every dated snapshot of a model."""
    return re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", makers_name(model).lower())
