"""Read a git patch one file at a time, so that an odd file cannot hide the others."""

import codecs
import re
from dataclasses import dataclass

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet


@dataclass(frozen=True)
class FileChange:
    path: str
    remarks: list[str]
    body: str
    """The hunks, as git wrote them."""
    former_path: str = ""
    """The same as `path`, unless the file was renamed."""
    section: bytes = b""
    """Its whole part of the patch. The sections of some files, joined, are a patch of just those."""

    @property
    def added(self) -> int:
        return self.body.count("\n+")

    @property
    def removed(self) -> int:
        return self.body.count("\n-")

    def hunks(self) -> list[Hunk] | None:
        """The file's hunks, or None where they are damaged."""
        try:
            # unidiff misreads some of the names that git allows, so it is given none.
            return list(PatchSet(f"--- old\n+++ new\n{self.body}")[0])
        except UnidiffParseError:
            return None


def file_changes(patch: bytes) -> list[FileChange]:
    sections = re.split(rb"(?<=\n)(?=diff --git )", patch)
    return [_file_change(section) for section in sections if section.strip()]


def added_lines(patch: bytes) -> list[str]:
    """The lines that a patch adds, without their indentation, also where its hunks are damaged."""
    lines = patch.decode(errors="replace").split("\n")
    return [line[1:].strip() for line in lines if line.startswith("+") and not line.startswith("+++ ")]


def _file_change(section: bytes) -> FileChange:
    head, mark, hunks = section.decode(errors="replace").partition("\n@@ ")

    def line(start: str) -> str | None:
        found = re.search(rf"^{start}(.*)$", head, re.MULTILINE)
        return found[1] if found else None

    remarks = []
    if line("new file mode"):
        remarks.append("new")
    if line("deleted file mode"):
        remarks.append("deleted")
    if former := line("rename from "):
        remarks.append(f"renamed from {_unquoted(former)}")
    if mode := line("new mode "):
        remarks.append(f"mode {line('old mode ')} to {mode}")
    if line("(?:index .*|.* mode) (?=120000$)"):
        remarks.append("symbolic link")
    if line("(?:GIT binary|Binary files) "):
        remarks.append("binary")
    if moved := line("(?:rename|copy) to "):
        path = _unquoted(moved)
    else:
        both = line("diff --git ") or ""  # the same name twice, which may itself hold " b/"
        path = _unquoted(both[len(both) // 2 + 1 :]).removeprefix("b/")
    return FileChange(path or "(unnamed)", remarks, mark[1:] + hunks, _unquoted(former or "") or path, section)


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    raw = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace").encode("latin-1", "replace")
    return raw.decode(errors="replace")
