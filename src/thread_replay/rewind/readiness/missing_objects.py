"""Notice at the preview that git cannot produce the files of a start commit."""

from thread_replay.records.tasks import Check
from thread_replay.rewind.readiness.checks import blocked, listed
from thread_replay.rewind.repository import Repository
from thread_replay.workspace.git import GitError


def missing_objects(repository: Repository, commit: str | None) -> Check | None:
    """Objects go missing in a partial clone, in a damaged one, and in one that borrowed them from a deleted clone.

    The scratch repository is asked, since it has no remote from which git could fetch them on the quiet.
    """
    if not commit:
        return None
    try:
        entries = (entry.split("\t", 1) for entry in repository.trees.git.fields("ls-tree", "-rzl", commit))
        lost = [path for details, path in entries if details.endswith("BAD")]  # in place of the size
    except GitError:
        lost = ["a whole folder"]
    if not lost:
        return None
    folder, what = repository.git.folder, f"files of commit {commit[:12]}: {listed(lost)}"
    if repository.git.maybe("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        remedy = f"Fetch them: run `git archive {commit[:12]} >/dev/null` there."
        return blocked(f"{folder} is a partial clone that lacks {what}.", remedy)
    remedy = "Run `git fsck` there, then `git fetch --refetch`. Or give a fresh clone as the override `repo`."
    return blocked(f"{folder} has lost the git objects for {what}.", remedy)
