"""What a workspace will lack of the user's submodules and Git LFS files."""

from collections.abc import Iterator

from thread_replay.records.tasks import Check
from thread_replay.rewind.readiness.checks import caveat_on
from thread_replay.workspace.git.filters import LFS
from thread_replay.workspace.git.working_form import WorkingForm


def git_caveats(whole: WorkingForm) -> Iterator[Check]:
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
