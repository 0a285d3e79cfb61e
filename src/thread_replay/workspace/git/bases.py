"""A base: a repository with one baseline, its past and the user's git settings, and nothing later.

All that is the same for each run of a task is done here, once. Runs may read their base, so it holds no key and no path
of the user's.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from thread_replay.records.tasks import Baseline
from thread_replay.workspace.git.branches import is_branch_name
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import SUBMODULES_FOLDER, Git, GitError, init_bare
from thread_replay.workspace.git.settings import add_config
from thread_replay.workspace.git.working_form import WorkingForm, submodule_names

MOST_HISTORY_BYTES = 256 * 2**20
WHOLE_COMMITS = 50
_TRUNKS = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Base:
    folder: Path
    commit: str
    branch: str
    committed_tree: str
    """The commit's files, in their working form."""
    tree: str
    """The same, with the baseline's uncommitted changes."""
    submodules: dict[str, Path | None]
    """The repository of each, by path, parents first. None where the user has no copy."""
    converted: bool
    """Whether a file's working form may differ from its stored one."""


def build_base(folder: Path, repo: Path | None, baseline: Baseline, env: Mapping[str, str] | None = None) -> Base:
    """Build a base in an empty folder. `env` is the user's environment, which leads to their global settings."""
    checkout = _source(folder, repo, baseline, env)
    with WorkingForm.of(checkout, baseline, folder) as form:
        committed_tree = form.tree(form.committed)
        tree = form.tree(form.baseline) if baseline.patch_path else committed_tree
        _fill(folder, form, [committed_tree, tree], tagged=bool(baseline.commit))
        submodules: dict[str, Path | None] = {}
        for prefix, parent in form.walk():
            for path, submodule in parent.submodules.items():
                place = folder / SUBMODULES_FOLDER / str(len(submodules))
                submodules[prefix + path] = place if submodule else None
                if submodule:
                    init_bare(place, checkout.hashing)
                    _fill(place, submodule, [], tagged=True)
                    add_config(place, [("core.bare", "false")])
        branch = branch_of(checkout, baseline.commit, baseline.branch)
        converted = bool(submodules) or form.filters.may_apply
        return Base(folder, form.commit, branch, committed_tree, tree, submodules, converted)


def _source(folder: Path, repo: Path | None, baseline: Baseline, env: Mapping[str, str] | None) -> Checkout:
    """Make the base's empty repository, and return the user's checkout. A task without one gets the base itself."""
    folder.mkdir(parents=True, exist_ok=True)
    if not baseline.commit and not (repo and (repo / ".git").exists()):
        init_bare(folder, "sha1")
        return Checkout.read(folder, env)
    if not repo or not repo.is_dir():
        raise GitError(f"The repository {repo} was moved or deleted.")
    checkout = Checkout.read(repo, env)
    if baseline.commit and not checkout.git.commit(baseline.commit):
        raise GitError(f"{repo} no longer has commit {baseline.commit[:12]}; was it garbage-collected?")
    init_bare(folder, checkout.hashing)
    return checkout


def _fill(folder: Path, form: WorkingForm, trees: list[str], *, tagged: bool) -> None:
    scratch = form.trees.git
    refs = tags_up_to(form.checkout, scratch, form.commit) if tagged else {}
    if form.smudged:
        refs[f"refs/replace/{form.commit}"] = _replacement_commit(form)
    copy_history(scratch, folder, form.commit, [*refs.values(), *trees])
    (folder / "HEAD").write_text(f"{form.commit}\n")
    if refs:
        (folder / "packed-refs").write_bytes(os.fsencode("".join(f"{target} {ref}\n" for ref, target in refs.items())))
    form.checkout.settings.write_to(folder)
    # A setup command has the user's global config, with which it would filter twice, or decrypt.
    for name in sorted({*form.filters.of(form.smudged), *form.filters.encrypting}):
        add_config(folder, [(f"filter.{name}.process", ""), (f"filter.{name}.required", "false")])
    if filled := [path for path, submodule in form.submodules.items() if submodule]:
        names = submodule_names(form.trees, form.commit)
        add_config(folder, [(f"submodule.{names[path]}.active", "true") for path in filled if path in names])


def _replacement_commit(form: WorkingForm) -> str:
    """The commit with its filtered files in their working form, for git to show in its place.

    HEAD keeps its hash and its history, and yet status, diff and restore need no filter inside the seal.
    """
    scratch, tree = form.trees.git, form.trees.with_entries(form.commit, form.smudged)
    text = re.sub(rb"^tree \w+", f"tree {tree}".encode(), scratch.raw("cat-file", "commit", form.commit))
    return scratch("hash-object", "-w", "-t", "commit", "--literally", "--stdin", stdin=text)


def copy_history(source: Git, target: Path, commit: str, others: list[str], most: int = MOST_HISTORY_BYTES) -> None:
    """Pack a commit with its ancestors, and `others`, into the repository `target`. A clone would carry later objects.

    Every commit is kept, so that counts and `git describe` are right. A history of over `most` bytes loses the files of
    all but its latest commits, and then their folder listings too.
    """

    def objects(*options: str, of: list[str]) -> bytes:  # a partial clone lacks some
        return source.raw("rev-list", "--objects", "--missing=allow-any", *options, "--stdin", stdin=_lines(of))

    thinnings = ("--no-filter", "--filter=blob:none")
    fitting = (each for each in thinnings if int(objects(each, "--disk-usage", of=[commit])) <= most)
    thinning = next(fitting, "--filter=tree:0")
    listing = objects(thinning, of=[commit, *others])
    if thinning != "--no-filter":
        listing += objects(f"--max-count={WHOLE_COMMITS}", of=[commit, *others])
    source("pack-objects", "--quiet", "--delta-base-offset", target / "objects/pack/pack", stdin=listing)
    shallow = source.folder / "shallow"
    if shallow.exists() and (ends := set(shallow.read_bytes().split()) & set(listing.split(b"\n"))):
        (target / "shallow").write_bytes(b"".join(end + b"\n" for end in sorted(ends)))


def tags_up_to(checkout: Checkout, scratch: Git, commit: str) -> dict[str, str]:
    """The tags of a commit and its ancestors, by ref. One made after the commit loses its telltale message."""
    columns = "--format=%(refname) %(objectname) %(taggerdate:unix)"
    rows = [line.split(" ") for line in checkout.refs(f"--merged={commit}", columns, "refs/tags")]
    tags = {ref: target for ref, target, _ in rows}
    if annotated := {ref: int(made) for ref, _, made in rows if made}:
        committed = int(scratch("log", "-1", "--format=%ct", commit))
        for ref in (ref for ref, made in annotated.items() if made > committed):
            name = ref.removeprefix("refs/tags/")
            header = f"object {scratch.commit(tags[ref])}\ntype commit\ntag {name}\n"
            text = f"{header}tagger Thread Replay <thread-replay@localhost> {annotated[ref]} +0000\n\n{name}\n"
            tags[ref] = scratch("hash-object", "-w", "-t", "tag", "--stdin", stdin=os.fsencode(text))
    return tags


def branch_of(checkout: Checkout, commit: str | None, recorded: str | None) -> str:
    """The name for a run's branch: the recorded one, or else the likeliest.

    A branch that has moved on comes last, since its name may tell of later work.
    """
    if recorded and is_branch_name(checkout.folder, recorded):
        return recorded
    columns = "--format=%(refname:lstrip=2) %(objectname) %(if)%(HEAD)%(then)current%(end)"
    rows = [line.split(" ") for line in checkout.refs(f"--contains={commit}", columns, "refs/heads")] if commit else []
    tips = {name: tip for name, tip, _ in rows}
    current = [name for name, _, mark in rows if mark]
    at_commit = [name for name, tip in tips.items() if tip == commit]
    likely = (*set(current) & set(at_commit), *(name for name in _TRUNKS if name in tips), *at_commit, *current)
    return likely[0] if likely else "main"


def _lines(names: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
