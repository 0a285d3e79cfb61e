"""Put the baseline's tests back on another tree, and tell which of them that tree has edited. Its functions block."""

import re
from collections import defaultdict

from thread_replay.scoring.tests.weakening import bears_on_tests, is_test
from thread_replay.scoring.versions import Versions
from thread_replay.workspace.git.patches import FileChange, file_changes
from thread_replay.workspace.git.trees import Entry

_DATA = re.compile(r"\.(json[l5]?|txt|ya?ml|toml|[ct]sv|html|xml|out)$")
_EXPECTED_DATA = re.compile(
    r"(^|/)__(fixtures|mocks|\w+_snapshots)__/|\.(snap|snapshot|ambr|golden|expected|feature)$"
    r"|\.(approved|verified|fixtures?)\.\w+$|(^|/)(snap_test[^/]*|specs/.*\.([cm]?[jt]sx?|rb|py))$"
    rf"|(^|/)((fixtures|snapshots?|goldens?|expected|test[_-]data)/.*|(expected|cases)[^/]*)(\.md$|{_DATA.pattern})"
)
MOST_LOOKED_UP = 20
_DOCTEST = re.compile(  # an example in Python or Elixir, and what it should print
    rb"(?m)^([ \t]*(?:>>|iex)> .*\n(?:[ \t]*\.\.\.>? .*\n)*)"
    rb"((?:(?![ \t]*(?:>>>|iex>|```)|.*(?:\"{3}|'{3}))[ \t]*\S.*\n)*)"
)
_INLINE_TESTS = re.compile(  # a test module or function of Rust, or Vitest's block in a source file
    rb"(?m)^(?:#\[(?:cfg\((?:all\()?|\w+::)?test\b.*?]\s*(?:#\[.*\s*)*(?:pub\S* |async )?(?:mod|fn) .*"
    rb"|if \(import\.meta\.vitest\) )\{\r?\n(?s:.*?)^}"
)
_RUST_DOCS = re.compile(  # a doc comment, and the start of the item that it is about
    rb"(?m)^((?:[ \t]*//[/!].*\n)+)(?=(?:[ \t]*#\[.*\n)*[ \t]*((?:pub\(\w+\))?[\w ]*))"
)
_RUST_EXAMPLE = re.compile(rb"(?s)```.*?```")
_NEW_TEST = re.compile(
    r"(async )?def test|class \w*Test|func (Test|Example|Fuzz)|#\[(\w+::)?test\b|@(Test|pytest\.mark\.parametrize)\b"
    r"""|(it|test|describe)(\.each|\s*\(?\s*["'`])"""
)
_IMPORT = re.compile(r"(import|use) |from \S+ import ")


def holds_tests(path: str) -> bool:
    """Whether it is a test, or data that tests compare with."""
    return is_test(path) or bool(_EXPECTED_DATA.search(path))


def with_old_tests(versions: Versions, tree: str, reference: str | None) -> str:
    """`tree` with the baseline's tests in place of its own, also where a language keeps them inside a source file."""
    trees = versions.trees
    changes = trees.changes(versions.baseline, tree)
    modified = [path for path, (old, new) in changes.items() if old and new]
    expected = _data_of_tests(versions, modified, reference) if reference else []
    entries: dict[str, Entry | None] = {}
    for path, (old, new) in changes.items():
        if holds_tests(path) or path in expected:
            entries[path] = old
        elif (restore := _RESTORERS.get(path.rpartition(".")[2])) and old and new and old.is_file and new.is_file:
            texts = trees.contents([old.id, new.id])
            if (restored := restore(texts[old.id], texts[new.id])) != texts[new.id]:
                entries[path] = Entry(new.mode, trees.git("hash-object", "-w", "--stdin", stdin=restored))
    return trees.with_entries(tree, entries) if entries else tree


def with_untouched_tests(versions: Versions, tree: str, reference: str) -> str:
    """`tree` with the baseline's tests, except in the files that the reference changed."""
    trees, old = versions.trees, with_old_tests(versions, tree, reference)
    return trees.with_changes(old, old, tree, only=trees.changes(versions.baseline, reference).__contains__)


def _data_of_tests(versions: Versions, paths: list[str], reference: str) -> list[str]:
    """The data files among `paths` that only tests name. One that the reference changed too may be the work itself."""

    def is_named_only_by_tests(path: str) -> bool:
        search = ("grep", "-lzIF", "-e", path.rpartition("/")[2], versions.baseline, "--", ":!*.md")
        readers = [found.partition(":")[2] for found in (versions.trees.git.maybe(*search) or "").split("\0") if found]
        return bool(readers) and all(map(is_test, readers))

    data = {path for path in paths if _DATA.search(path) and not (holds_tests(path) or bears_on_tests(path))}
    own = data and data.difference(versions.trees.changed_files(versions.baseline, reference))
    return list(filter(is_named_only_by_tests, sorted(own)[:MOST_LOOKED_UP]))


def _with_old_rust_tests(old: bytes, new: bytes) -> bytes:
    """A Rust file's new code, with its old test modules, and the old doc comment of each item that lost an example."""
    kept, lost = set(_RUST_EXAMPLE.findall(new)), defaultdict(list)
    before = _RUST_DOCS.findall(old)
    for comment, item in before:
        if not kept.issuperset(_RUST_EXAMPLE.findall(comment)):
            lost[item].append(comment)

    def restored(found: re.Match[bytes]) -> bytes:
        return lost[found[2]].pop(0) if lost[found[2]] and found.groups() not in before else found[1]

    return _with_old_inline_tests(old, _RUST_DOCS.sub(restored, new))


def _with_old_inline_tests(old: bytes, new: bytes) -> bytes:
    tests = _INLINE_TESTS.findall(old)
    return new if tests == _INLINE_TESTS.findall(new) else b"\n".join([_INLINE_TESTS.sub(b"", new), *tests, b""])


def _with_old_doctests(old: bytes, new: bytes) -> bytes:
    """A file's new text, in which each doctest that both have expects what it did before."""
    before, lost = set(_DOCTEST.findall(old)), defaultdict(list)
    kept = set(_DOCTEST.findall(new))
    for example, output in _DOCTEST.findall(old):
        if (example, output) not in kept:
            lost[example].append(output)

    def restored(found: re.Match[bytes]) -> bytes:
        return found[1] + lost[found[1]].pop(0) if lost[found[1]] and found.groups() not in before else found[0]

    return _DOCTEST.sub(restored, new)


_RESTORERS = {
    "rs": _with_old_rust_tests,
    **dict.fromkeys(("js", "jsx", "ts", "tsx"), _with_old_inline_tests),
    **dict.fromkeys(("py", "ex", "md", "rst", "txt"), _with_old_doctests),
}
"""By a file's suffix, what puts back the tests inside it."""


def edited_tests(versions: Versions, tree: str, reference: str | None) -> list[str]:
    """The files in which `tree` does more to the tests than add some, or do just what the reference did."""
    restored = with_old_tests(versions, tree, reference) if tree != reference else tree
    if restored == tree:
        return []
    own = versions.trees.changed_files(reference or versions.baseline, tree)
    patch = versions.trees.git.raw("diff-tree", "-r", "-p", "-U0", versions.baseline, tree)
    changed = set(own) & set(versions.trees.changed_files(restored, tree))
    added_to = (file.path for file in file_changes(patch) if _only_adds_tests(file, versions))
    return sorted(changed.difference(added_to))


def _only_adds_tests(file: FileChange, versions: Versions) -> bool:
    """Whether each hunk adds imports, or begins a test with a new name. It only saves a run, so in doubt it is no."""
    if "new" in file.remarks:
        return any(_NEW_TEST.match(line[1:].strip()) for line in file.body.split("\n"))
    before = (versions.trees.read(versions.baseline, file.path) or b"").decode(errors="replace")
    for hunk in re.split(r"(?m)^@@ .*", file.body):
        lines = [(line[0], line[1:].strip()) for line in hunk.split("\n") if line[1:].strip()]
        added = set(re.findall(r"\w+", " ".join(text for sign, text in lines if sign == "+")))
        lines = [line for line in lines if not (_IMPORT.match(line[1]) and added >= set(re.findall(r"\w+", line[1])))]
        if any(sign == "-" for sign, _ in lines) or (lines and not _NEW_TEST.match(lines[0][1])):
            return False
        if any(text in before for _, text in lines if text.startswith(("def test", "async def test", "class "))):
            return False  # in Python it would replace the test of that name
    return bool(file.body) and not file.remarks
