"""Read a variant's files and keep copies of them. What is private or looks secret is refused. Calls block."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from thread_replay.agents.project_docs import INSTRUCTION_FILES
from thread_replay.api.previews import VariantRequest
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.records.tasks import Task
from thread_replay.records.variants import KeptFile, Skill, Variant
from thread_replay.secrets import holds_a_secret, named_like_a_secret
from thread_replay.storage.files import keep_blob
from thread_replay.text import read_text
from thread_replay.workspace.sandbox.private_paths import private_paths

MOST_FILES, MOST_BYTES = 200, 2**20
_LITTER = {".git", ".DS_Store", "__pycache__", "node_modules", ".venv"}
_DESCRIPTION = re.compile(r"\A\s*---\s*\n(?:(?!---).*\n)*?description:[ \t]*[>|]?[+-]?(.*(?:\n[ \t]+.*)*)")


def read_variant(request: VariantRequest, planner: Planner) -> Variant:
    """Read the files that a variant names. Current instructions depend on the tasks: see `with_current_docs`."""
    skills = [_skill(planner.caller.path(typed.strip()), planner) for typed in request.skills]
    variant = Variant(skills=skills, mcp_servers=[name.strip() for name in request.mcp_servers])
    refuse_repeats([skill.name for skill in skills], "skill")
    refuse_repeats(variant.mcp_servers, "MCP server")
    typed = (request.instructions or "").strip()
    if typed.lower() in ("none", "current"):
        variant.instructions = "none" if typed.lower() == "none" else "current"
    elif typed:
        path = planner.caller.path(typed)
        variant.instructions, variant.docs = "file", [_kept(path, planner)]
        if not _text(path).strip():
            raise Refusal(f"{path} is empty.", 'To give no instructions, write "none".')
    return variant


def with_current_docs(variant: Variant, tasks: list[Task], planner: Planner) -> Variant:
    """Add the checkouts' instruction files as they are now. A folder that was searched before is not read again."""
    if variant.instructions != "current":
        return variant
    folders = dict.fromkeys(task.repo / folder for task in tasks if task.repo for folder in way_down(task))
    new = [folder for folder in folders if folder not in variant.searched]
    found = [folder / name for folder in new for name in INSTRUCTION_FILES if (folder / name).is_file()]
    docs = [*variant.docs, *(_kept(path, planner) for path in found if _text(path).strip())]
    if not docs:
        cause = f"There are no current instructions: {new[0] if new else 'the task'} has no AGENTS.md or CLAUDE.md."
        raise Refusal(cause, "Write one, or give the path of a file as `instructions`.")
    return variant.model_copy(update={"docs": docs, "searched": [*variant.searched, *new]})


def way_down(task: Task) -> list[Path]:
    """The folders whose instructions an agent gets, relative to the repository."""
    return [*reversed(Path(task.subfolder).parents), Path(task.subfolder)]


def _skill(typed: Path, planner: Planner) -> Skill:
    folder = Path(os.path.normpath(typed.parent if typed.name == "SKILL.md" else typed))
    if not (folder / "SKILL.md").is_file():
        raise Refusal(f"There is no skill at {folder}.", "Give the folder that holds its SKILL.md.")
    _refuse_private(folder / "SKILL.md", planner)
    found = _DESCRIPTION.match(_text(folder / "SKILL.md"))
    if not (description := " ".join(found[1].split()).strip("\"'") if found else ""):
        cause = f"{folder / 'SKILL.md'} has no description, so no agent would know when to use it."
        raise Refusal(cause, "Begin it with a `description:` line between two `---` lines.")
    paths = sorted(_files_in(folder))
    if len(paths) > MOST_FILES:
        raise Refusal(f"{folder} has {len(paths):,} files; the limit is {MOST_FILES}.", "Give a smaller copy of it.")
    return Skill(folder=folder, description=description, files=[_kept(path, planner) for path in paths])


def _files_in(folder: Path) -> Iterator[Path]:
    for path in (path for path in folder.iterdir() if path.name not in _LITTER):
        if path.is_dir() and path.is_symlink():
            raise Refusal(f"{path} is a link to a folder, which could hold anything.", "Replace it with a copy.")
        yield from _files_in(path) if path.is_dir() else [path]


def _kept(path: Path, planner: Planner) -> KeptFile:
    """Check that a file may be sent to a model, and keep a copy of it."""
    _refuse_private(path, planner)
    if not path.is_file():
        raise Refusal(f"There is no file at {path}.", f"A relative path starts at {planner.caller.folder}.")
    if path.stat().st_size > MOST_BYTES:
        raise Refusal(f"{path} is over {MOST_BYTES // 2**20} MiB.", "Leave it out of the variant.")
    if not os.access(path, os.R_OK):
        raise Refusal(f"{path} cannot be read.", "Correct its permissions.")
    data = path.read_bytes()
    if holds_a_secret(data.decode(errors="replace")):
        raise Refusal(f"{path} seems to hold a secret, which would go to the provider.", "Give a copy without it.")
    blob = keep_blob(planner.store.blobs, data, ".variant")
    return KeptFile(source=path, blob=blob.name, executable=bool(path.stat().st_mode & 0o100))


def _text(path: Path) -> str:
    try:
        text = read_text(path)
    except UnicodeError:
        text = "\0"
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.", "Correct its permissions.") from error
    if "\0" in text:
        raise Refusal(f"{path} is not saved as UTF-8 text.", "Convert it, from UTF-16 for example.")
    return text


def _refuse_private(path: Path, planner: Planner) -> None:
    """Refuse a path that is private or named like a secret. An agent's home is, but for its skills and instructions."""
    if "\0" in str(path):
        raise Refusal("A path holds a null character.", "Correct it.")
    caller, real = planner.caller, path.resolve()
    homes = {home.resolve() for home in (*caller.agent_homes.values(), *caller.usual_agent_homes)}
    shared = any(real.is_relative_to(home / name) for home in homes for name in ("skills", "plugins"))
    allowed = homes if shared or (real.parent in homes and real.suffix == ".md") else set()
    private = {each.resolve() for each in private_paths(caller, planner.store.folder, [], planner.settings.deny)}
    if any(real.is_relative_to(each) for each in private - allowed):
        raise Refusal(f"{path} is private, so no agent may be given it.", "Copy what you mean to share elsewhere.")
    if named_like_a_secret(str(path)) or named_like_a_secret(str(real)):
        raise Refusal(f"{path} is named like a secret.", "Leave it out or, if it holds none, rename it.")
