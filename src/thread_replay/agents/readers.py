"""Each agent's transcript reader, by the name of its folder.

They are kept apart from the registry of runners, which a process that only reads transcripts would be slow to import.
"""

from importlib import import_module
from pathlib import Path

from thread_replay.agents.transcripts.reader import Reader

READERS: dict[str, Reader] = {
    folder.parent.name: import_module(f"thread_replay.agents.{folder.parent.name}.reader.transcripts").READER
    for folder in sorted(Path(__file__).parent.glob("*/reader"))
}
