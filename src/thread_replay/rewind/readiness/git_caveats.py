"""What a workspace will lack of the user's submodules and filtered files, and what it will have decrypted."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from thread_replay.records.tasks import Baseline, Check
from thread_replay.rewind.readiness.checks import caveat, caveat_on, listed
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.filters import LFS, encrypts
from thread_replay.workspace.git.working_form import WorkingForm


def git_caveats(repo: Path, commit: str, env: Mapping[str, str]) -> Iterator[Check]:
    """It runs no filter."""
    empty: list[str] = []
    pointers: list[str] = []
    decrypted: list[str] = []
    locked: list[str] = []
    with WorkingForm.of(Checkout.read(repo, env), Baseline(commit=commit, basis="given")) as whole:
        for prefix, form in whole.walk():
            empty += (prefix + path for path, submodule in form.submodules.items() if submodule is None)
            for name, files in form.filters.of(form.stored).items():
                is_set_up = form.filters.is_set_up(name, "smudge")
                if name == LFS:
                    places = form.filters.lfs_places(files)
                    pointers += (prefix + path for path, place in places.items() if not (is_set_up and place.is_file()))
                elif encrypts(name):
                    (decrypted if is_set_up else locked).extend(prefix + path for path in files)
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
    if decrypted:
        message = f"The workspace has {listed(decrypted)} decrypted, as your checkout does, so a model can read that."
        yield caveat(
            "files_decrypted",
            message,
            "To keep it encrypted, lock the repository before you start.",
            topic="The workspace has files decrypted",
        )
    if locked:
        message = f"The workspace has {listed(locked)} encrypted, as your checkout does."
        yield caveat(
            "files_encrypted",
            message,
            f"If the work needs that, unlock {repo}.",
            topic="The workspace has files encrypted",
        )
