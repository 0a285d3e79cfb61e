"""A base: a private repository that holds one baseline and its ancestors, and nothing later."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from thread_replay.records.tasks import Baseline
from thread_replay.workspace.git import Git, GitError, init_bare
from thread_replay.workspace.trees import Trees

HISTORY_DEPTH = 50


@dataclass(frozen=True)
class Base:
    folder: Path
    commit: str
    tree: str
    """The commit's files, plus the restored ones."""


def build_base(folder: Path, repo: Path | None, baseline: Baseline, env: Mapping[str, str] | None = None) -> Base:
    """Fill an empty folder. `env` is the user's environment."""
    source = repo if baseline.commit else None
    if source and not source.is_dir():
        raise GitError(f"The repository {source} was moved or deleted.")
    git = init_bare(folder, source)
    trees = Trees(git)
    if source and baseline.commit:
        commit = baseline.commit
        _fetch(git, source, commit)
    else:
        commit = git("commit-tree", "-m", "Start", trees.empty())
    git("update-ref", "refs/heads/base", commit)
    restored = baseline.patch_path.read_bytes() if baseline.patch_path else b""
    return Base(folder, commit, trees.with_patch(commit, restored))


def _fetch(git: Git, source: Path, commit: str) -> None:
    # A clone would carry later objects, and FETCH_HEAD would name the source.
    fetch = partial(git, "fetch", "--quiet", "--keep", "--no-tags", "--no-write-fetch-head", source, commit)
    try:
        fetch(f"--depth={HISTORY_DEPTH}")
    except GitError as error:
        if Git(source).commit(commit) is None:
            raise GitError(f"{source} no longer has commit {commit[:12]}; was it garbage-collected?") from error
        fetch("--depth=1")  # a partial clone often has a commit's files but not its ancestors'
