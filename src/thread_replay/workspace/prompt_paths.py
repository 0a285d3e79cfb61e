"""Rewrite the paths in a prompt, so that they lead to the workspace and not to the user's checkout."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote


def localise(text: str, roots: Iterable[Path], home: Path, workspace: Path) -> str:
    """Put the workspace's path for each of `roots`, also where one is written from `~` or `$HOME`."""
    spellings = {name for root in roots if root != root.parent for name in _spellings(root, home)}
    if not spellings:
        return text
    names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    # A space would end the address of a Markdown link or a file URL.
    pattern = rf"(]\(|file://)?(?<![\w.~-])(?:{names})(?![\w-]|\.\w)"
    return re.sub(pattern, lambda found: found[1] + quote(str(workspace)) if found[1] else str(workspace), text)


def _spellings(root: Path, home: Path) -> set[str]:
    names = {str(root)}
    for folder in {home, home.resolve()}:
        if folder in root.parents:
            names |= {f"{start}/{root.relative_to(folder)}" for start in ("~", "$HOME", "${HOME}", home)}
    return names | {name.replace(" ", space) for name in names for space in ("\\ ", "%20")}
