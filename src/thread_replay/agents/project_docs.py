"""A repository's instructions for agents.

Agents load these only from a repository that they trust, and trust also lets its config start servers and loosen the
sandbox. So a workspace is never trusted, and its instructions are passed on from here, whole.
"""

from pathlib import Path

from thread_replay.agents.protocol import Assignment
from thread_replay.text import read_text

INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


def standing_instructions(assignment: Assignment, names: tuple[str, ...]) -> str:
    """The assignment's instructions, then the first of `names` in each folder from the root down to the cwd."""
    parts = [assignment.instructions]
    if assignment.project_docs:
        root, cwd = assignment.seal.workspace.root, assignment.seal.cwd
        for folder in (path for path in (*reversed(cwd.parents), cwd) if path.is_relative_to(root)):
            sources = {folder / name: _source(assignment, folder / name) for name in names}
            for doc, source in [(doc, source) for doc, source in sources.items() if source][:1]:
                text = read_text(source, "replace")
                parts.append(f"The project's instructions, from {doc}:\n\n{text}")
    return "\n\n".join(filter(None, parts))


def _source(assignment: Assignment, doc: Path) -> Path | None:
    """We read it outside the sandbox, so a link must not lead out of the workspace."""
    root = assignment.seal.workspace.root
    if assignment.docs is not None:
        return assignment.docs.get(doc.relative_to(root))
    return doc if doc.is_file() and doc.resolve().is_relative_to(root.resolve()) else None
