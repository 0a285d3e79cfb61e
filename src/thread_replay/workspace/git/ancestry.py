"""What builds ask git about the past: a commit's ancestors, their tags, and the name of its branch."""

import os
from pathlib import Path

from thread_replay.workspace.git.branches import is_branch_name
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import Git

MOST_HISTORY_BYTES = 256 * 2**20
WHOLE_COMMITS = 50
_TRUNKS = ("main", "master", "trunk", "develop")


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
    """The tags of a commit and its ancestors, by ref. One made after the commit loses its message, which could tell."""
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
    """The recorded branch, or else the likeliest. One that has moved on comes last: its name may be of later work."""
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
