"""The coding agents that make runs, behind one small protocol."""

from thread_replay.agents.claude import ClaudeCode
from thread_replay.agents.codex import Codex
from thread_replay.agents.protocol import Agent
from thread_replay.records.models import AgentName

AGENTS: dict[AgentName, Agent] = {"codex": Codex(), "claude": ClaudeCode()}
