"""Put the baseline's tests back on another tree, and tell which of them that tree has edited. Its functions block."""

import re

from thread_replay.scoring.tests.weakening import is_test
from thread_replay.scoring.versions import Versions
from thread_replay.workspace.git.patches import FileChange, file_changes
from thread_replay.workspace.git.trees import Entry

_EXPECTED_DATA = re.compile(
    r"(^|/)(__fixtures__|__mocks__)/|\.(snap|snapshot|ambr|golden|expected)$|\.(approved|verified)\.\w+$"
    r"|(^|/)((fixtures|snapshots?|goldens?|expected|test[_-]data)/.*|(expected|cases)[^/]*)"
    r"\.(json|txt|ya?ml|[ct]sv|html|xml|md|out)$"
)
_RUST_TESTS = re.compile(rb"(?ms)^#\[cfg\(test\)]\s*mod \w+ \{.*?^}")
_NEW_TEST = re.compile(
    r"(async )?def test|class \w*Test|func (Test|Example|Fuzz)|#\[(\w+::)?test\b|@(Test|pytest\.mark\.parametrize)\b"
    r"""|(it|test|describe)(\.each|\s*\(?\s*["'`])"""
)
_IMPORT = re.compile(r"(import|use) |from \S+ import ")


def holds_tests(path: str) -> bool:
    """Whether it is a test, or data that tests compare with."""
    return is_test(path) or bool(_EXPECTED_DATA.search(path))


def with_old_tests(versions: Versions, tree: str) -> str:
    """`tree` with the baseline's tests in place of its own, also where Rust keeps them inside a source file."""
    trees = versions.trees
    entries: dict[str, Entry | None] = {}
    for path, (old, new) in trees.changes(versions.baseline, tree).items():
        if holds_tests(path):
            entries[path] = old
        elif path.endswith(".rs") and old and new and old.is_file and new.is_file:
            texts = trees.contents([old.id, new.id])
            tests = _RUST_TESTS.findall(texts[old.id])
            if tests != _RUST_TESTS.findall(texts[new.id]):
                restored = b"\n".join([_RUST_TESTS.sub(b"", texts[new.id]), *tests, b""])
                entries[path] = Entry(new.mode, trees.git("hash-object", "-w", "--stdin", stdin=restored))
    return trees.with_entries(tree, entries) if entries else tree


def edited_tests(versions: Versions, tree: str, reference: str | None) -> list[str]:
    """The files in which `tree` does more to the tests than add some, or do just what the reference did."""
    restored = with_old_tests(versions, tree) if tree != reference else tree
    if restored == tree:
        return []
    own = versions.trees.changed_files(reference or versions.baseline, tree)
    patch = versions.trees.git.raw("diff-tree", "-r", "-p", "-U0", versions.baseline, tree)
    changed = set(own) & set(versions.trees.changed_files(restored, tree))
    added_to = (file.path for file in file_changes(patch) if _only_adds_tests(file, versions))
    return sorted(changed.difference(added_to))


def _only_adds_tests(file: FileChange, versions: Versions) -> bool:
    """Whether each hunk is of imports, or begins a test with a new name. It only saves a run, so in doubt it is no."""
    if "new" in file.remarks:
        return any(_NEW_TEST.match(line[1:].strip()) for line in file.body.split("\n"))
    before = (versions.trees.read(versions.baseline, file.path) or b"").decode(errors="replace")
    for hunk in re.split(r"(?m)^@@ .*", file.body):
        lines = [(line[0], line[1:].strip()) for line in hunk.split("\n") if line[1:].strip()]
        lines = [(sign, text) for sign, text in lines if not _IMPORT.match(text)]
        if any(sign == "-" for sign, _ in lines) or (lines and not _NEW_TEST.match(lines[0][1])):
            return False
        if any(text in before for _, text in lines if text.startswith(("def test", "async def test", "class "))):
            return False  # in Python it would replace the test of that name
    return bool(file.body) and not file.remarks
