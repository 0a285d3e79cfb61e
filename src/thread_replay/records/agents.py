"""The coding agents that Thread Replay knows, with the few facts that code outside their folders needs."""

from dataclasses import dataclass

AgentName = str
"""A key of `KNOWN_AGENTS`, and the name of that agent's folder in `agents`."""


@dataclass(frozen=True)
class KnownAgent:
    title: str
    home: str
    """Where it keeps its login, settings and history."""
    home_variable: str
    """The variable that moves its home."""
    on_harbor: str
    """What Harbor calls it."""
    model_starts: tuple[str, ...] = ()
    """How the names of its models begin."""
    reads_by_shell: bool = False
    """It has no tool for reading files, so what its commands printed is all that it saw of them."""


KNOWN_AGENTS = {
    "codex": KnownAgent("Codex", "~/.codex", "CODEX_HOME", "codex", reads_by_shell=True),
    "claude": KnownAgent(
        "Claude Code", "~/.claude", "CLAUDE_CONFIG_DIR", "claude-code", ("claude", "sonnet", "opus", "haiku")
    ),
}
HOST_AGENT = "codex"
"""The agent that this is a plugin of. It is always needed, and its models are named without a prefix."""
IMPORTED = "imported"
"""The source of a thread that the host took over from another agent."""
SOURCES = {name: KNOWN_AGENTS[name].title for name in sorted(KNOWN_AGENTS)} | {IMPORTED: "Imported"}
"""Where a thread can come from, with the title of each."""


def with_prefix(agent: AgentName, model: str) -> str:
    """A model's name as users type it."""
    return model if agent in (HOST_AGENT, IMPORTED) else f"{agent}:{model}"


def agent_and_name(typed: str) -> tuple[AgentName, str]:
    """The two parts of `[AGENT:]NAME`."""
    agent = next((agent for agent in KNOWN_AGENTS if typed.startswith(f"{agent}:")), HOST_AGENT)
    return agent, typed.removeprefix(f"{agent}:")


def likely_agent(model: str) -> AgentName:
    """The agent that a model belongs to, by how its name begins."""
    return next((name for name, agent in KNOWN_AGENTS.items() if model.startswith(agent.model_starts)), HOST_AGENT)
