"""Each agent's transcript reader.

They are kept apart from the registry of runners, which a process that only reads transcripts would be slow to import.
"""

from importlib import import_module

from thread_replay.agents.transcripts.reader import Reader
from thread_replay.records.agents import KNOWN_AGENTS, AgentName

READERS: dict[AgentName, Reader] = {
    name: import_module(f"thread_replay.agents.{name}.reader.transcripts").READER for name in sorted(KNOWN_AGENTS)
}
