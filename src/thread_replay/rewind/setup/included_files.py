"""The untracked files that a workspace gets from the user's checkout."""

import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thread_replay.records.tasks import Check
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.readiness.checks import caveat, caveat_on, listed
from thread_replay.rewind.repository import Repository
from thread_replay.secrets import holds_a_secret, named_like_a_secret
from thread_replay.text import read_text
from thread_replay.workspace.git.commands import GitError, printable
from thread_replay.workspace.preparation import is_plain_file

INCLUDE_FILE = ".worktreeinclude"
MOST_FILES = 1_000
SNIFFED_BYTES = 2**16


@dataclass(frozen=True)
class AnswerTraces:
    """What could give a task's answer away."""

    written: Collection[str] = ()
    """The paths and patterns that the thread wrote."""
    since: float | None = None


@dataclass
class Included:
    files: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def drop(self, code: str, paths: Collection[str], why: str, remedy: str) -> None:
        if paths:
            self.files = [path for path in self.files if path not in paths]
            self.checks.append(caveat_on(code, f"Not copied into the workspace, as {why}", paths, remedy))


def included(repository: Repository, commit: str | None, asked: Sequence[str], answer: AnswerTraces) -> Included:
    """Return the files to copy, and caveats for those that are left out.

    `asked` are the user's own patterns. They add to the ignored files that .worktreeinclude matches.
    """
    repo = repository.git.folder
    matched = {pattern: _matching(repository, pattern.removeprefix("./").encode()) for pattern in asked}
    paths = {path for each in matched.values() for path in each}
    listed_in_file = _from_worktreeinclude(repository)
    paths.update(listed_in_file.files)
    found = Included(sorted(paths), listed_in_file.checks)
    if unmatched := [pattern for pattern, each in matched.items() if not (each or _is_tracked(repository, pattern))]:
        message = f"No file in {repo} matches {listed(unmatched)}."
        found.checks.append(
            caveat(
                "include_unmatched", message, "Write each `include` as in .gitignore, from the top of the repository."
            )
        )
    if len(paths) > MOST_FILES:
        found.drop(
            "included_too_many",
            paths,
            f"there are over {MOST_FILES:,}",
            "Include fewer, and let a setup command install the rest.",
        )
    unplain = {path for path in found.files if printable(path) != path or not is_plain_file(repo, path)}
    found.drop(
        "included_not_plain", unplain, "they are links, repositories or unreadable", "Let a setup command make them."
    )
    found.files = [path for path, text in repository.files(commit, found.files).items() if text is None]
    opted_in = set(_opted_in(matched))
    secrets = {path for path in found.files if path not in opted_in and _is_secret(repo, path)}
    found.drop(
        "included_secrets", secrets, "they look like secrets", "To let the models read one, name it in `include`."
    )
    written = {path for path in found.files if any(covers(name, path) for name in answer.written if name.strip("*"))}
    found.drop(
        "included_answer",
        written,
        "the thread wrote them and they hold its answer",
        "Let a setup command make them afresh.",
    )
    if newer := [path for path in found.files if answer.since and (repo / path).stat().st_mtime > answer.since]:
        topic = "These included files changed after the work began, so may give its answer away"
        found.checks.append(
            caveat_on(
                "included_files_newer", topic, newer, "Check them, or leave them out of `include` and .worktreeinclude."
            )
        )
    return found


def _from_worktreeinclude(repository: Repository) -> Included:
    repo = repository.git.folder
    if not (repo / INCLUDE_FILE).exists():
        return Included()
    if not is_plain_file(repo, INCLUDE_FILE):
        message = f"{repo / INCLUDE_FILE} is not used, as it is a link, a folder or unreadable."
        return Included(checks=[caveat("worktreeinclude_unusable", message, "Make it a plain file.")])
    patterns = read_text(repo / INCLUDE_FILE, "replace").encode()
    if b"\0" in patterns:
        message = f"{repo / INCLUDE_FILE} is not used, as it seems to be UTF-16, which git cannot read."
        return Included(checks=[caveat("worktreeinclude_unusable", message, "Save it as UTF-8.")])
    # To git, `./name` matches nothing. Its own way to say that is `/name`.
    anchored = (re.sub(rb"^(!?)\./", rb"\1/", line) for line in patterns.splitlines())
    return Included(list(repository.ignored(_matching(repository, b"\n".join(anchored)))))


def _matching(repository: Repository, patterns: bytes, among: str = "--others") -> list[str]:
    """The checkout's files that match patterns as in .gitignore. By default, only the untracked ones."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(patterns)
        file.flush()
        try:
            return repository.git.fields("ls-files", "-z", among, "--ignored", f"--exclude-from={file.name}")
        except GitError:  # a repository without a work tree
            return []


def _is_tracked(repository: Repository, pattern: str) -> bool:
    """True if the pattern names a tracked file. That is never copied, but an encrypted one is then decrypted."""
    name = pattern.removeprefix("./")
    tracked = (repository.git.maybe("ls-files", "-z", "--recurse-submodules") or "").split("\0")[:-1]
    return name in tracked or bool(_matching(repository, name.encode(), "--cached"))


def _opted_in(matched: dict[str, list[str]]) -> Iterator[str]:
    """Yield the secrets that a pattern names. A folder or a wide pattern that happens to hold one is not consent."""
    for pattern, paths in matched.items():
        name = pattern.removeprefix("./").lstrip("/")
        yield from (path for path in paths if name == path or named_like_a_secret(name.rstrip("*")))


def _is_secret(repo: Path, path: str) -> bool:
    with (repo / path).open("rb") as file:
        return named_like_a_secret(path) or holds_a_secret(file.read(SNIFFED_BYTES).decode(errors="replace"))
