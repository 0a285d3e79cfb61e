"""A repository's instructions for agents, with the files that they import and the rules in .claude/rules.

Agents load these only from a repository that they trust, and trust also lets its config start servers and loosen the
sandbox. So a workspace is never trusted, and its instructions are passed on from here, whole.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from thread_replay.agents.protocol import Assignment
from thread_replay.secrets import named_like_a_secret
from thread_replay.text import read_text

INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
DEEPEST_IMPORT = 5
_CODE = re.compile(r"^ *(```|~~~).*?^ *\1|`[^`\n]*`|<!--.*?-->", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s#*)])+)")


def standing_instructions(assignment: Assignment, names: tuple[str, ...]) -> str:
    """The assignment's instructions, then those of each folder from the root down to the cwd, each file once."""
    parts, seen = [assignment.instructions], set[Path]()
    for doc in _docs(assignment, names) if assignment.project_docs else ():
        parts += _with_imports(assignment, doc, seen, DEEPEST_IMPORT)
    return "\n\n".join(filter(None, parts))


def _docs(assignment: Assignment, names: tuple[str, ...]) -> Iterator[Path]:
    """In each folder, the first of `names`, and the rules. A variant that has no instructions has no rules either."""
    root, cwd = assignment.seal.workspace.root, assignment.seal.cwd
    for folder in (path for path in (*reversed(cwd.parents), cwd) if path.is_relative_to(root)):
        yield from [folder / name for name in names if _source(assignment, folder / name)][:1]
        if assignment.docs is None or assignment.docs:
            yield from sorted(folder.glob(".claude/rules/**/*.md"))


def _with_imports(assignment: Assignment, doc: Path, seen: set[Path], depth: int) -> Iterator[str]:
    """A file's text, then that of each file that it names as `@path` outside of code."""
    source = _source(assignment, doc)
    if source is None or source in seen:
        return
    seen.add(source)
    if "\0" in (text := read_text(source, "replace")):
        return
    yield f"The project's instructions, from {doc}:\n\n{text}"
    for name in _IMPORT.findall(_CODE.sub("", text)) if depth else ():
        imported = Path(os.path.normpath(doc.parent / name.replace("\\ ", " ").rstrip(".,;:")))
        if not named_like_a_secret(imported.name):
            yield from _with_imports(assignment, imported, seen, depth - 1)


def _source(assignment: Assignment, doc: Path) -> Path | None:
    """The file to read for `doc`. We read it outside the sandbox, so it must not lead out of the workspace."""
    root = assignment.seal.workspace.root
    if not doc.is_relative_to(root):
        return None
    if assignment.docs is not None and (doc.name in INSTRUCTION_FILES or doc.relative_to(root) in assignment.docs):
        return assignment.docs.get(doc.relative_to(root))
    is_file = os.path.isfile(doc)  # noqa: PTH113  (Path.is_file raises for a word that is too long for a name)
    return doc.resolve() if is_file and doc.resolve().is_relative_to(root.resolve()) else None
