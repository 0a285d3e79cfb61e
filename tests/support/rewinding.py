"""Read and rewind the threads of a scratch home in this process."""

from thread_replay.costs.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.rewind.tasks import Surroundings, rewind
from thread_replay.settings import Settings
from thread_replay.workspace.trees import Trees

PRICES = PriceBook({})


def catalog_of(scratch):
    catalog = Catalog(scratch.claude_home, scratch.codex_home, scratch.state / "cache")
    catalog.refresh(PRICES)
    return catalog


def rewound(scratch, thread):
    around = Surroundings(scratch.client().caller, Settings(), PRICES, scratch.state / "blobs")
    return rewind(catalog_of(scratch).thread(thread), around)


def tree_after(repo, commit, *patches):
    """The hash of the files that the patches, of which some may be None, make of the commit."""
    with Trees.scratch(repo) as trees:
        tree = trees.with_patch(commit, b"")
        for patch in filter(None, patches):
            tree = trees.with_patch(tree, patch.read_bytes())
        return tree
