"""Short names for folders."""

from collections import Counter
from collections.abc import Iterable


def folder_labels(folders: Iterable[str]) -> dict[str, str]:
    """Each folder's name, with as many of its parents as tell it from the others."""
    endings = {folder: _endings(folder) for folder in folders}
    shared = Counter(ending for each in endings.values() for ending in each)
    return {folder: next((e for e in each if shared[e] == 1), folder) for folder, each in endings.items()}


def _endings(folder: str) -> list[str]:
    names = folder.strip("/").split("/")
    return ["/".join(names[-count:]) for count in range(1, len(names) + 1)]
