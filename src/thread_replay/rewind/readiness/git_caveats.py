"""Checks for what git cannot give a workspace or a reference: missing objects, submodules and Git LFS files."""

from collections.abc import Iterator
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.records.tasks import Check
from thread_replay.rewind.events.file_events import covers
from thread_replay.rewind.events.timeline import Timeline
from thread_replay.rewind.readiness.checks import blocked, caveat_on, listed
from thread_replay.rewind.repository import Repository
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.filters import LFS
from thread_replay.workspace.git.trees import SUBMODULE, Trees
from thread_replay.workspace.git.working_form import WorkingForm


def require_objects(repo: Path, commit: str) -> None:
    """Refuse if git lacks files of the commit. It is for a review or an earlier batch, which have no checks."""
    with Trees.scratch(repo) as trees:
        if lack := missing_objects(Repository(repo, trees), commit):
            raise Refusal(lack.text, lack.remedy)


def missing_objects(repository: Repository, commit: str | None) -> Check | None:
    """Return a blocking check if git cannot produce the files of a commit.

    Objects go missing in a partial clone, in a damaged one, and in one that borrowed them from a deleted clone.

    The scratch repository is asked, since it has no remote from which git could fetch them on the quiet.
    """
    if not commit:
        return None
    try:
        lost = [path for path, details in repository.listing(commit).items() if details.endswith("BAD")]
    except GitError:
        lost = ["a whole folder"]
    if not lost:
        return None
    folder, what = repository.git.folder, f"files of commit {commit[:12]}: {listed(lost)}"
    if repository.git.maybe("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        remedy = f"Fetch them: run `git archive {commit[:12]} >/dev/null` there."
        return blocked("objects_missing", f"{folder} is a partial clone that lacks {what}.", remedy)
    remedy = "Run `git fsck` there and fetch what it lacks, or use a fresh clone (for a thread, `overrides.repo`)."
    return blocked("objects_missing", f"{folder} has lost the git objects for {what}.", remedy)


def work_in_submodules(timeline: Timeline, commit: str) -> Iterator[Check]:
    """Keep a thread out of the verdict if it changed a submodule, as its reference cannot hold that work."""
    repository, events = timeline.repository, timeline.events
    written = events.written | events.in_inner_repositories
    submodules = (path for path, details in repository.listing(commit).items() if details.startswith(SUBMODULE))
    changed = {path for path in submodules if any(covers(path, name) for name in written)}
    changed.update(*(repository.moved_submodules[each.id] for each in timeline.own_commits))
    if changed:
        topic = "Part of its work is in submodules, which the historical result lacks"
        remedy = "Replay the work there by itself, with the submodule as `repo`."
        yield caveat_on("work_in_submodule", topic, changed, remedy, "unfit")


def git_caveats(whole: WorkingForm) -> Iterator[Check]:
    """Yield caveats for the submodules and Git LFS files that the workspace will lack."""
    empty: list[str] = []
    pointers: list[str] = []
    for prefix, form in whole.walk():
        empty += (prefix + path for path, submodule in form.submodules.items() if submodule is None)
        is_set_up = form.filters.is_set_up(LFS, "smudge")
        places = form.filters.lfs_places(form.filters.in_baseline.get(LFS, {}))
        pointers += (prefix + path for path, place in places.items() if not (is_set_up and place.is_file()))
    repo, commit = whole.checkout.folder, whole.commit
    if empty:
        topic = "These submodules are empty in the workspace, as you have no copy of their commits"
        yield caveat_on(
            "submodules_empty",
            topic,
            empty,
            f"Run `git submodule update --init --recursive` in {repo}, or fetch in those you have.",
        )
    if pointers:
        topic = "These Git LFS files are only pointers in the workspace, as you lack them too"
        yield caveat_on(
            "lfs_missing", topic, pointers, f"Run `git lfs install` and `git lfs fetch origin {commit[:12]}` in {repo}."
        )
