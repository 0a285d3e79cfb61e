"""The files of a git tree, for reading a project's manifests without checking it out. It blocks."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

import yaml
from wcmatch import glob

from thread_replay.text import as_text
from thread_replay.workspace.git.commands import Git

_MANIFESTS = re.compile(r"(^|/)(package\.json|pyproject\.toml|setup\.(cfg|py)|go\.mod|Cargo\.toml)$")
_OF_OTHERS = re.compile(r"(^|/)(node_modules|site-packages)/")
_READERS: dict[str, Callable[[str], object]] = {".json": json.loads, ".yaml": yaml.safe_load}
_GLOB = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.NEGATE


class Files:
    def __init__(self, git: Git, tree: str) -> None:
        self._git = git
        entries = (entry.split("\t", 1) for entry in git.fields("ls-tree", "-r", "-z", tree))
        self.blobs = {path: meta.split()[2] for meta, path in entries if " blob " in meta}
        """Each file's hash, by its path."""
        self._contents: dict[str, bytes] = {}
        self._load(self.matching("", _MANIFESTS.pattern))

    def __contains__(self, path: object) -> bool:
        return str(path) in self.blobs

    def matching(self, folder: str | PurePosixPath, pattern: str) -> list[str]:
        """The files below `folder` whose path from there has `pattern`."""
        start, search = f"{folder}/" if str(folder).strip(".") else "", re.compile(pattern).search
        below = (path for path in self.blobs if path.startswith(start) and search(path[len(start) :]))
        return [path for path in below if not _OF_OTHERS.search(path)]

    def hashes(self, paths: Iterable[str | PurePosixPath]) -> dict[str, str]:
        return {str(path): self.blobs[str(path)] for path in paths if path in self}

    def text(self, path: str | PurePosixPath) -> str:
        """A file's text, which is empty for a missing file."""
        self._load([str(path)])
        return as_text(self._contents.get(str(path), b""), "replace")

    def table(self, path: str | PurePosixPath) -> dict[str, Any]:
        """A JSON, YAML or TOML file. A damaged one is empty here, and its own tool will say what is wrong with it."""
        try:
            return dig(_READERS.get(PurePosixPath(path).suffix, tomllib.loads)(self.text(path)))
        except (ValueError, RecursionError, yaml.YAMLError):
            return {}

    def members(self, folder: PurePosixPath, manifest: str, patterns: object) -> list[PurePosixPath]:
        """The folders below `folder` that have the file `manifest` and match the glob patterns. A `!` excludes."""
        typed = map(str, patterns if isinstance(patterns, list) else [])
        globs = [re.sub(r"^(!?)\./", r"\1", pattern).rstrip("/") + f"/{manifest}" for pattern in typed]
        paths = [os.path.relpath(path, folder) for path in self.matching(folder, f"/{re.escape(manifest)}$")]
        return [(folder / path).parent for path in glob.globfilter(paths, globs, flags=_GLOB)]

    def _load(self, paths: list[str]) -> None:
        wanted = [path for path in paths if path in self.blobs and path not in self._contents]
        if not wanted:
            return
        request = os.fsencode("".join(f"{self.blobs[path]}\n" for path in wanted))
        answer, at = self._git.raw("cat-file", "--batch=%(objectsize)", stdin=request), 0
        for path in wanted:
            start = answer.index(b"\n", at) + 1
            size = answer[at : start - 1]
            self._contents[path] = answer[start : start + int(size)] if size.isdigit() else b""
            at = start + int(size) + 1 if size.isdigit() else start


def dig(table: object, *keys: str) -> dict[str, Any]:
    """A table inside a manifest, which is empty where the manifest has something else there."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
