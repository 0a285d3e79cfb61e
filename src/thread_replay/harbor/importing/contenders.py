"""The contenders that a job's agents stand for."""

from collections import defaultdict
from collections.abc import Iterable

from thread_replay.harbor.importing.formats import AgentSettings
from thread_replay.records.base import digest
from thread_replay.records.models import HARBOR_NAMES, Contender, ModelChoice


def settings_key(agent: AgentSettings) -> str:
    return digest(agent)


def contenders_of(agents: Iterable[AgentSettings]) -> dict[str, Contender]:
    """By `settings_key`. Two that differ only in other settings are numbered, so that they are not pooled either."""
    alike: defaultdict[ModelChoice, list[str]] = defaultdict(list)
    for key, agent in {settings_key(agent): agent for agent in agents}.items():
        alike[_model_of(agent)].append(key)
    return {
        key: Contender(model=model, variant=f"settings-{number}" if len(keys) > 1 else None)
        for model, keys in alike.items()
        for number, key in enumerate(keys, 1)
    }


def _model_of(agent: AgentSettings) -> ModelChoice:
    effort = agent.options.get("reasoning_effort")
    return ModelChoice(
        agent="claude" if agent.program == HARBOR_NAMES["claude"] else "codex",
        name=(agent.model_name or "none").rpartition("/")[2],
        effort=effort if isinstance(effort, str) and effort.isalnum() else "default",
        harbor_agent=agent.program,
    )
