"""Hand a run's result to the user: on a new branch, or in a folder of its own."""

from collections.abc import Mapping
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.tasks import Task
from thread_replay.workspace.bases import build_base
from thread_replay.workspace.branches import check_new_branch, create_branch, import_commit
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git import Git, GitError, repository_root
from thread_replay.workspace.trees import Trees


def put_on_branch(task: Task, patch: bytes, branch: str, message: str, env: Mapping[str, str]) -> str:
    """Commit the result on top of its baseline. Restored files get a commit of their own."""
    assert task.baseline
    repo, start = task.repo, task.baseline.commit
    if repo is None or repository_root(repo) is None:
        raise Refusal(f"This run's repository ({repo or 'none'}) is missing.", "Use `thread-replay recreate` instead.")
    check_new_branch(repo, branch)
    if start and Git(repo).commit(start) is None:
        raise Refusal(f"{repo} no longer has the run's start commit {start[:12]}.", "Fetch it, or use the patch file.")
    steps = [(patch, message)]
    if task.baseline.patch_path:
        steps.insert(0, (task.baseline.patch_path.read_bytes(), "Add the uncommitted files that the task started from"))
    with Trees.scratch(repo) as trees:
        git, commit = trees.git.with_env(**_identity(repo, env)), start
        for change, said in steps:
            tree = trees.with_patch(commit or trees.empty(), change)
            commit = git("commit-tree", *(("-p", commit) if commit else ()), tree, stdin=said.encode())
        assert commit
        import_commit(repo, git, commit, start)
    create_branch(repo, branch, commit)
    return commit


def recreate(task: Task, patch: bytes, folder: Path) -> None:
    """A repository of its own at the baseline, with the result as uncommitted changes."""
    assert task.baseline
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty.", "Name a new or empty folder.")
    try:
        base = build_base(folder / ".git", task.repo, task.baseline)
        tree = Trees(Git(base.folder)).with_patch(base.tree, patch)
    except GitError as error:
        remove_folder(folder / ".git")
        raise Refusal(str(error), "Restore the repository, or use the patch file.") from error
    Git(base.folder)("config", "core.bare", "false")
    Git(folder).check_out(tree, base.commit)


def _identity(repo: Path, env: Mapping[str, str]) -> dict[str, str]:
    theirs = Git(repo, user_env=env)
    found = {part: theirs.maybe("config", f"user.{part.lower()}") for part in ("NAME", "EMAIL")}
    return {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in found.items() if value}
