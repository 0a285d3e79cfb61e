"""Read and rewind the threads of a scratch home in this process."""

from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.records.overrides import Override
from thread_replay.rewind.context import RewindContext
from thread_replay.rewind.tasks import rewind, rewind_turns
from thread_replay.settings import Settings
from thread_replay.workspace.git.trees import Trees

PRICES = PriceBook({})


def catalog_of(scratch):
    catalog = Catalog({"claude": scratch.claude_home, "codex": scratch.codex_home}, scratch.state / "cache")
    catalog.refresh(PRICES)
    return catalog


def around(scratch, **settings):
    folders = tuple(catalog_of(scratch).repositories())
    return RewindContext(scratch.client().caller, Settings(**settings), PRICES, scratch.state / "blobs", folders)


def chunks(scratch, thread, split_after, **override):
    return rewind(catalog_of(scratch).thread(thread), around(scratch), Override(**override), split_after)


def turns(scratch, thread, numbers, overrides=None):
    return [each.task for each in rewind_turns(catalog_of(scratch).thread(thread), numbers, around(scratch), overrides)]


def rewound(scratch, thread, **override):
    [whole] = chunks(scratch, thread, [], **override)
    return whole


def tree_after(repo, commit, *patches):
    """The hash of the files that the patches, of which some may be None, make of the commit."""
    with Trees.scratch(repo) as trees:
        tree = trees.with_patch(commit, b"")
        for patch in filter(None, patches):
            tree = trees.with_patch(tree, patch.read_bytes())
        return tree
