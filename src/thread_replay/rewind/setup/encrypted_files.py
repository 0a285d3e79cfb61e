"""Keep the files that a git filter encrypts out of a task, except those that `include` names.

A transcript shows such files as plain text, and so does a checkout that is unlocked. So whatever was rebuilt from
either loses them here, and its conversation what it quotes of them, before it is part of a plan.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wcmatch import glob

from thread_replay.records.tasks import Check, Exchange, Prompt, Task
from thread_replay.rewind.readiness.checks import caveat_on
from thread_replay.rewind.reference.answer_lines import is_telling
from thread_replay.secrets import MASK
from thread_replay.storage.files import keep_blob
from thread_replay.text import as_text
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.trees import Entry
from thread_replay.workspace.git.working_form import WorkingForm
from thread_replay.workspace.preparation import is_plain_file

SEARCHED_BYTES = 2**16
"""Of each file, for passages that a conversation may quote."""
_VALUE = re.compile(r"(?<![\w+/-])(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z])[\w+/-]{8,}")
_ATTRIBUTES = ".gitattributes"
_REMEDY = "If the work needs one, name it in `include`, and the models can read it."


def keep_encrypted(task: Task, form: WorkingForm, include: Sequence[str], blobs: Path) -> None:
    """Take the encrypted files out of the task's patches and included files, and note those that stay decrypted."""
    assert task.baseline
    references = [each.model_copy() for each in (task.reference, *task.earlier_references) if each]
    restored = set(task.baseline.restored_files)
    changed = {path for reference in references for path in reference.files}
    marks_more = any(path.endswith(_ATTRIBUTES) for path in changed)
    if not (form.has_encryption or marks_more):
        return
    # A new file may be marked for encryption only by the work itself, or later still.
    later = [commit] if (commit := form.checkout.git.commit("HEAD")) else []
    if marks_more and task.reference and task.reference.patch_path:
        with suppress(GitError):
            later.append(form.trees.with_patch(form.restored, task.reference.patch_path.read_bytes()))
    paths = {*restored, *changed, *task.preparation.included_files}
    paths.update(prefix + path for prefix, part in form.walk() for path in part.stored)
    paths = {path for path in paths if not path.endswith(_ATTRIBUTES)}
    encrypted = form.encrypted(dict.fromkeys(paths, Entry("100644", "")), *later)
    named = _named(include, paths, encrypted)
    hidden = encrypted - named
    patches = list(filter(None, (task.baseline.patch_path, *(reference.patch_path for reference in references))))
    passages = _passages(form.checkout.folder, hidden, patches)
    task.baseline = baseline = task.baseline.model_copy(update={"decrypted": sorted(named)})
    baseline.restored_files, baseline.patch_path = _without(hidden, baseline.restored_files, baseline.patch_path, blobs)
    for reference in references:
        reference.files, reference.patch_path = _without(hidden, reference.files, reference.patch_path, blobs)
    if task.reference:
        task.reference, *task.earlier_references = references
    _mask_quotes(task, passages)
    task.preparation.included_files = [path for path in task.preparation.included_files if path not in hidden]
    task.checks += _caveats(form, named, hidden, hidden & changed, hidden & {*restored, *baseline.missing_files})


def _named(include: Sequence[str], paths: set[str], encrypted: set[str]) -> set[str]:
    """The files of each pattern that matches only encrypted ones. A wider pattern that takes one in is no consent."""
    named: set[str] = set()
    for typed in include:
        pattern = re.sub(r"^!?\.?/", "/", typed.strip().removeprefix("!")).rstrip("/")
        pattern = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"  # as in .gitignore
        matched = set(glob.globfilter(list(paths), [pattern, f"{pattern}/**"], flags=glob.GLOBSTAR | glob.DOTGLOB))
        matched |= paths & {typed}
        if typed.startswith("!"):
            named -= matched
        elif matched <= encrypted:
            named |= matched
    return named


def _without(
    hidden: Collection[str], files: list[str], patch: Path | None, blobs: Path
) -> tuple[list[str], Path | None]:
    """A patch and its list of files, without the hidden files and what they were renamed to."""
    changes = file_changes(patch.read_bytes()) if patch else []
    names = [{change.path, change.former_path} for change in changes]
    dropped = {name for pair in names if not pair.isdisjoint(hidden) for name in pair}
    if not dropped:
        return files, patch
    kept = b"".join(change.section for change in changes if change.path not in dropped)
    return [path for path in files if path not in dropped], keep_blob(blobs, kept, ".diff") if kept else None


def _passages(repo: Path, hidden: set[str], patches: list[Path]) -> list[str]:
    """The hidden files' telling lines, and their words that mix letters and digits as keys do. Longest first."""
    changes = (change for patch in patches for change in file_changes(patch.read_bytes()) if change.path in hidden)
    lines = [line[1:] for change in changes for line in change.body.split("\n") if not line.startswith(("@", "\\"))]
    for path in (path for path in hidden if is_plain_file(repo, path)):
        with (repo / path).open("rb") as file:
            content = file.read(SEARCHED_BYTES)
        lines += [] if b"\0" in content else as_text(content, "replace").split("\n")
    found = {*filter(is_telling, map(str.strip, lines)), *(word for line in lines for word in _VALUE.findall(line))}
    return sorted(found, key=lambda passage: (-len(passage), passage))


def _mask_quotes(task: Task, passages: list[str]) -> None:
    """Mask the passages in all that was said. The task's references are its own copies by now."""

    def masked(text: str) -> str:
        for passage in passages:
            text = text.replace(passage, MASK)
        return text

    def masked_prompt(prompt: Prompt) -> Prompt:
        attachment, typed = masked(prompt.attachment), prompt.typed and masked(prompt.typed)
        changed = {"text": masked(prompt.request) + attachment, "typed": typed, "attached": len(attachment)}
        return prompt.model_copy(update=changed)

    task.title, task.prompts = masked(task.title), list(map(masked_prompt, task.prompts))
    task.context = [Exchange(prompt=masked(turn.prompt), reply=masked(turn.reply)) for turn in task.context]
    for reference in filter(None, (task.reference, *task.earlier_references)):
        reference.reply = reference.reply and masked(reference.reply)
        reference.earlier_replies = list(map(masked, reference.earlier_replies))


def _caveats(
    form: WorkingForm, named: set[str], hidden: set[str], changed: set[str], needed: set[str]
) -> Iterator[Check]:
    if changed:
        topic = "The work changed encrypted files, which no model can read"
        yield caveat_on("work_in_encrypted_files", topic, changed, _REMEDY, "unfit")
    elif needed:
        topic = "The work began from the plain text of files that stay encrypted"
        yield caveat_on("encrypted_files_needed", topic, needed, _REMEDY)
    elif hidden:
        yield caveat_on("files_encrypted", "These files stay encrypted in the workspace", hidden, _REMEDY, "minor")
    locked = named & {
        prefix + path
        for prefix, part in form.walk()
        for name, files in part.filters.in_baseline.items()
        if not part.filters.is_set_up(name, "smudge")
        for path in files
    }
    if locked:
        topic = "These included files stay encrypted, as your checkout is locked"
        yield caveat_on("included_files_locked", topic, locked, f"Unlock {form.checkout.folder}.")
    if named - locked:
        topic = "The models can read these encrypted files, as `include` names them"
        yield caveat_on("files_decrypted", topic, named - locked, "To keep one from them, take it out there.", "minor")
