"""The user's git settings that change what git shows or stores, to be written into a repository of ours.

Only what the allow-list names is carried: no credential, address, key, hook or program.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from thread_replay.text import read_text

_ALLOWED = {
    "core": "autocrlf eol safecrlf checkroundtripencoding filemode symlinks ignorecase precomposeunicode quotepath"
    " abbrev whitespace commentchar",
    "diff": "algorithm context interhunkcontext indentheuristic renames renamelimit noprefix mnemonicprefix srcprefix"
    " dstprefix relative submodule ignoresubmodules suppressblankempty wordregex",
    "diff.*": "algorithm binary funcname xfuncname wordregex",
    "log": "abbrevcommit date decorate follow mailmap",
    "format": "pretty",
    "pretty": "*",
    "status": "branch short relativepaths renames showstash showuntrackedfiles submodulesummary",
    "grep": "column extendedregexp fullname linenumber patterntype",
    "blame": "blankboundary date showemail showroot",
    "merge": "conflictstyle renames renamelimit renormalize",
    "apply": "whitespace",
    "branch": "sort",
    "tag": "sort",
    "versionsort": "suffix",
    "i18n": "commitencoding logoutputencoding",
    "init": "defaultbranch",
    "submodule.*": "ignore",
}
_PATTERNS = [f"{section}.{name}" for section, names in _ALLOWED.items() for name in names.split()]

Config = list[tuple[str, str]]
"""Keys and values, in the order in which git reads them. The last of a key wins."""


@dataclass(frozen=True)
class GitSettings:
    config: Config
    ignored: bytes
    """The global ignore file, and then info/exclude, which outranks it."""
    global_attributes: bytes
    own_attributes: bytes

    @classmethod
    def gather(cls, config: Config, checkout: Path, git_folder: Path, env: Mapping[str, str]) -> GitSettings:
        def global_file(key: str, default: str) -> bytes:
            home = env.get("HOME") or os.devnull
            typed = dict(config).get(key, f"{env.get('XDG_CONFIG_HOME') or '~/.config'}/git/{default}")
            return _lines(Path(home, typed[2:]) if typed.startswith("~/") else checkout / typed)

        return cls(
            [(key, value) for key, value in config if any(fnmatchcase(key, pattern) for pattern in _PATTERNS)],
            global_file("core.excludesfile", "ignore") + _lines(git_folder / "info/exclude"),
            global_file("core.attributesfile", "attributes"),
            _lines(git_folder / "info/attributes"),
        )

    def write_to(self, git_folder: Path) -> None:
        """Give a repository these settings. `core.excludesFile` stays unset, as Claude Code's sandbox needs it."""
        info = git_folder / "info"
        files = {"exclude": self.ignored, "attributes": self.own_attributes, "global": self.global_attributes}
        for name, content in files.items():
            if content:
                info.mkdir(exist_ok=True)
                (info / name).write_bytes(content)
        add_config(git_folder, self.config)
        if self.global_attributes:  # info/attributes would outrank the project's own, which these must not
            add_config(git_folder, [("core.attributesFile", str(info / "global"))])


def add_config(git_folder: Path, config: Iterable[tuple[str, str]]) -> None:
    """Append to a repository's config. `git config` would take a process for each key."""
    with (git_folder / "config").open("ab") as file:
        for key, value in config:
            group, _, name = key.rpartition(".")
            section, dot, subsection = group.partition(".")
            header = f"{section} {_quoted(subsection)}" if dot else section
            file.write(os.fsencode(f"[{header}]\n\t{name} = {_quoted(value)}\n"))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _lines(path: Path) -> bytes:
    """A file's content, fit to be joined to another's. Like git, it takes one that it cannot read as empty."""
    try:
        content = read_text(path, "replace").encode()
    except OSError:
        return b""
    return content and content.removesuffix(b"\n") + b"\n"
