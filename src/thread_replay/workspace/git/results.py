"""Hand a run's result to the user: on a new branch, or in a folder of its own."""

import os
from collections.abc import Mapping
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.tasks import Task
from thread_replay.workspace.folders import remove_folder
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.git.branches import check_new_branch, create_branch, import_commit
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import Git, GitError, printable, repository_root
from thread_replay.workspace.git.trees import SUBMODULE, Entry, Files, Trees
from thread_replay.workspace.git.working_form import WorkingForm, within, working_form_of


def put_on_branch(task: Task, patch: bytes, branch: str, message: str, env: Mapping[str, str]) -> dict[Path, str]:
    """Commit the result on top of its baseline. Restored files get a commit of their own.

    Returns the branch's commit in the repository, and in each submodule that changed and so has the branch too.
    """
    assert task.baseline
    repo, start = task.repo, task.baseline.commit
    if repo is None or repository_root(repo) is None:
        raise Refusal(f"This run's repository ({repo or 'none'}) is missing.", "Use `thread-replay recreate` instead.")
    check_new_branch(repo, branch)
    if start and Git(repo).commit(start) is None:
        raise Refusal(f"{repo} no longer has the run's start commit {start[:12]}.", "Fetch it, or use the patch file.")
    with WorkingForm.of(Checkout.read(repo, env), task.baseline) as form:
        commits = _Commits(form, start)
        commits.add(form.committed, form.baseline, "Add the uncommitted files that the task started from")
        commits.add(form.baseline, _result(form, patch), message)
        if commits.tip == start:
            raise Refusal("Once your git filters have cleaned it, the result changes nothing.", "Use the patch file.")
        made = commits.made()
        for each in made:
            check_new_branch(each.folder, branch)
        return {each.folder: each.publish(branch) for each in made}


def recreate(task: Task, patch: bytes, folder: Path, env: Mapping[str, str]) -> None:
    """Make a repository in `folder` as the run's workspace was, with the result as uncommitted changes."""
    assert task.baseline
    if task.repo and _is_inside(folder, task.repo):
        raise Refusal(f"{folder} is inside your checkout, which is never written to.", "Name a folder outside it.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not empty.", "Name a new or empty folder.")
    try:
        base = build_base(folder / ".git", task.repo, task.baseline, env)
        trees = Trees(Git(base.folder))
        tree = trees.with_patch(base.tree, patch)
    except GitError as error:
        remove_folder(folder / ".git")
        raise Refusal(str(error), "Restore the repository, or use the patch file.") from error
    trees.git("config", "core.bare", "false")
    Git(folder)("checkout", "--quiet", "--force", "-b", base.branch)
    for path, repository in base.submodules.items():
        if repository:
            (folder / path / ".git").write_bytes(b"gitdir: " + os.fsencode(os.path.relpath(repository, folder / path)))
            Git(folder / path).check_out()
    trees.write(base.committed_tree, tree, folder)


def with_all_decrypted(task: Task, files: list[str], env: Mapping[str, str]) -> Task:
    """A copy of the task in which every file counts as decrypted, also the `files` that a run changed."""
    assert task.baseline
    try:
        with working_form_of(task, env) as form:
            paths = {
                *files,
                *task.baseline.restored_files,
                *(at + path for at, part in form.walk() for path in part.stored),
            }
    except GitError:  # what is missing is reported when the result is handed over
        return task
    return task.model_copy(update={"baseline": task.baseline.model_copy(update={"decrypted": sorted(paths)})})


def _is_inside(folder: Path, repo: Path) -> bool:
    """True if `folder` is in any worktree of `repo`. Folders are compared, not names, as a Mac ignores case."""
    if not repo.is_dir():
        return False
    listed = (Git(repo).maybe("worktree", "list", "--porcelain") or "").splitlines()
    worktrees = [repo, *(Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))]
    above = [each for each in (folder, *folder.parents) if each.exists()]
    return any(each.samefile(worktree) for worktree in worktrees if worktree.exists() for each in above)


def _result(form: WorkingForm, patch: bytes) -> Files:
    try:
        return form.trees.files(form.trees.with_patch(form.tree(form.baseline), patch))
    except GitError as error:
        cause = f"The patch no longer fits its baseline: a filter or a submodule has changed since the run ({error})."
        raise Refusal(
            cause, "Unlock the repository and fetch its submodules as before, or use the patch file."
        ) from error


class _Commits:
    """New commits for one repository, in stored form. They stay in a scratch repository until all are made."""

    def __init__(self, form: WorkingForm, start: str | None) -> None:
        self.form, self.folder = form, form.checkout.folder
        self.start = self.tip = start
        self.submodules = {path: _Commits(sub, sub.commit) if sub else None for path, sub in form.submodules.items()}

    def add(self, before: Files, after: Files, message: str) -> None:
        """Commit the difference between two sets of working files."""
        trees, parent = self.form.trees, self.tip or self.form.commit
        inside = tuple(f"{path}/" for path in self.submodules)
        changed = [path for path in before | after if before.get(path) != after.get(path)]
        entries = {path: after.get(path) for path in changed if not path.startswith(inside)}
        written = {path: entry for path, entry in entries.items() if entry}
        entries |= self.form.filters.cleaned(written, trees.with_entries(parent, entries))
        for path, submodule in self.submodules.items():
            old, new = within(path, before), within(path, after)
            if old and not new:
                entries.setdefault(path, None)
            elif old != new:
                if submodule is None:
                    names = printable(", ".join(name for name in changed if name.startswith(f"{path}/")))
                    cause = f"The result has {names}, in a submodule of which {self.folder} has no copy."
                    raise Refusal(cause, "Use the patch file, or `thread-replay recreate`.")
                submodule.add(old, new, message)
                entries[path] = Entry(SUBMODULE, submodule.tip or "")
        tree = trees.with_entries(parent, entries)
        if tree != trees.with_entries(parent, {}):
            git = trees.git.with_env(**self._identity())
            self.tip = git("commit-tree", *(("-p", self.tip) if self.tip else ()), tree, stdin=message.encode())

    def made(self) -> list["_Commits"]:
        """The repositories that have new commits, submodules first."""
        inner = [each for submodule in self.submodules.values() if submodule for each in submodule.made()]
        return [*inner, self] if self.tip != self.start else inner

    def publish(self, branch: str) -> str:
        assert self.tip
        import_commit(self.folder, self.form.trees.git, self.tip, self.start)
        create_branch(self.folder, branch, self.tip)
        return self.tip

    def _identity(self) -> dict[str, str]:
        found = {part: self.form.checkout.config.get(f"user.{part.lower()}") for part in ("NAME", "EMAIL")}
        return {f"GIT_{who}_{part}": text for who in ("AUTHOR", "COMMITTER") for part, text in found.items() if text}
