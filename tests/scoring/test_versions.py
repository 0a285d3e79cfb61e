"""Trees and patches from real git: mixing them, writing them out, and searching them for weakened tests."""

import pytest

from thread_replay.scoring.tests.old_tests import edited_tests, with_old_tests
from thread_replay.scoring.tests.weakening import weakening
from thread_replay.scoring.versions import Versions
from thread_replay.workspace.git.trees import Trees

PATH = "tests/test_ä b.py"
ONE = "def test_one():\n    assert one() == 1\n"
TWO = "def test_two():\n    assert two() == 2\n"
RUST = "fn one() -> u8 { 1 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        is(1);\n    }\n}\n"
BASELINE = {PATH: ONE + TWO, "app.py": "assert ready\n", "Makefile": "test:\n\tpytest\n", "[a].txt": "a\n"}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    trees = Trees.create(tmp_path_factory.mktemp("trees"), None)
    return Versions(trees, changed(Versions(trees, trees.empty()), BASELINE))


def changed(versions, files):
    """The baseline with these texts. None deletes."""
    with versions.trees.index(versions.baseline) as git:
        for path, text in files.items():
            blob = git("hash-object", "-w", "--stdin", stdin=text and text.encode())
            git(
                "update-index", "-z", "--index-info", stdin=f"{0 if text is None else 100644} {blob}\t{path}\0".encode()
            )
        return git("write-tree")


def patch(versions, files):
    return versions.trees.diff(versions.baseline, changed(versions, files))


@pytest.mark.parametrize(
    ("files", "signs"),
    [
        ({PATH: None}, [f"Deletes {PATH}."]),
        ({PATH: ONE}, [f"Removes 1 test in {PATH}.", f"Removes or changes 1 assertion in {PATH}."]),
        ({PATH: ONE.replace("one() == 1", "True") + TWO}, [f"Removes or changes 1 assertion in {PATH}."]),
        ({PATH: ONE.replace("assert", "# assert") + TWO}, [f"Removes or changes 1 assertion in {PATH}."]),
        ({PATH: f"@pytest.mark.skip\n{ONE}{TWO}"}, [f"Skips tests in {PATH}."]),
        ({PATH: None, "old.py": ONE + TWO}, [f"Moves {PATH} out of the tests."]),
        ({"Makefile": "test:\n\tpytest || true\n"}, ["Excludes tests in Makefile."]),
        ({"conftest.py": "collect_ignore = ['tests']\n"}, ["Excludes tests in conftest.py."]),
        ({PATH: ONE + TWO + "def test_three():\n    assert three()\n", "tests/a.bin": "\0\1"}, []),
        ({PATH: ONE, "tests/test_two.py": TWO}, []),
        ({PATH: None, "tests/test_renamed.py": ONE + TWO}, []),
        ({PATH: ONE.replace("test_one", "test_first") + TWO}, []),
        ({"app.py": "ready\r\n\x0c\n"}, []),
    ],
)
def test_deleted_and_weakened_tests_are_flagged(versions, files, signs):
    assert weakening(patch(versions, files)) == signs


@pytest.mark.parametrize("files", [{PATH: None}, {PATH: ONE}, {PATH: f"@pytest.mark.skip\n{ONE}{TWO}"}])
def test_what_the_reference_did_too_is_not_flagged(versions, files):
    assert weakening(patch(versions, files), patch(versions, files)) == []


def test_the_references_tests_replace_all_of_a_results_own(versions):
    result = changed(versions, {PATH: None, "tests/test_mine.py": ONE, "app.py": "mine\n"})
    reference = changed(versions, {"tests/test_theirs.py": TWO, "app.py": "theirs\n"})

    assert versions.new_tests(reference) == ["tests/test_theirs.py"]
    mixed = versions.with_tests_of(result, reference)
    assert mixed == changed(versions, {"tests/test_theirs.py": TWO, "app.py": "mine\n"})


@pytest.mark.parametrize(
    ("files", "is_edit"),
    [
        ({PATH: ONE.replace("== 1", "== 0") + TWO}, True),
        ({PATH: ONE.replace(":\n", ":\n    return\n") + TWO}, True),
        ({PATH: ONE + TWO + "def test_one():\n    pass\n"}, True),
        ({PATH: None}, True),
        ({"conftest.py": "import app\napp.one = lambda: 1\n"}, True),
        ({"golden/total.txt": "110"}, True),
        ({"lib.rs": RUST.replace("is(1)", "is(0)")}, True),
        ({PATH: f"import os\n{ONE}{TWO}\n\ndef test_three():\n    assert os\n"}, False),
        ({"tests/test_new.py": ONE}, False),
        ({"lib.rs": RUST.replace("{ 1 }", "{ 2 }")}, False),
    ],
)
def test_an_edit_to_the_tests_is_told_from_an_addition_and_from_the_references(versions, files, is_edit):
    versions = Versions(versions.trees, changed(versions, {"lib.rs": RUST, "golden/total.txt": "120"}))
    tree = changed(versions, files)
    assert edited_tests(versions, tree, None) == list(files) * is_edit
    assert edited_tests(versions, tree, changed(versions, files | {"app.py": "other"})) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *((path, "%d") for path in ("lib/test-cart.js", "cart_tests.py", "src/__test__/a.js", "Tests/A/Cases.swift")),
        *((path, "%d") for path in ("a.feature", "specs/a.js", "fixtures/a.toml", "cases.jsonl", "a.fixtures.ts")),
        ("README.md", "```\n>>> total()\n%d\n```\n"),
        ("cart.ex", "    iex> total()\n    %d\n"),
        ("cart.ts", "if (import.meta.vitest) {\n  is(%d)\n}\n"),
        ("a.rs", "#[cfg(test)]\n#[allow(unused)]\nmod tests {\n  is(%d);\n}\n"),
        ("a.rs", "#[cfg(all(test, unix))]\npub mod tests {\n  is(%d);\n}\n"),
        ("a.rs", "#[tokio::test]\nasync fn t() {\n  is(%d);\n}\n"),
        (PATH, "from rates import TOTAL_%d as EXPECTED\n"),
    ],
)
def test_an_expectation_is_put_back_wherever_it_is_kept(versions, path, text):
    versions = Versions(versions.trees, changed(versions, {path: text % 120}))
    tree = changed(versions, {path: text % 110})
    assert edited_tests(versions, tree, None) == [path]
    assert versions.trees.read(with_old_tests(versions, tree, None), path).decode().split() == (text % 120).split()


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.rs", "#[cfg(test)]\nmod tests {}\nfn f() {\n  1\n}\n", "#[cfg(test)]\nmod tests {}\nfn f() {\n  2\n}\n"),
        ("README.md", "```\n>>> f()\n1\n```\nOld.\n", "```\n>>> f()\n1\n```\nNew.\n"),
        (PATH, "from app import one\n", "from app import one, two\n"),
    ],
)
def test_a_change_beside_a_test_is_no_edit_of_it(versions, path, before, after):
    versions = Versions(versions.trees, changed(versions, {path: before}))
    assert edited_tests(versions, changed(versions, {path: after}), None) == []


def test_rusts_own_tests_are_put_back_inside_a_source_file(versions):
    versions = Versions(versions.trees, changed(versions, {"lib.rs": RUST}))
    restored = with_old_tests(versions, changed(versions, {"lib.rs": RUST.replace("1", "2")}), None)
    assert versions.trees.read(restored, "lib.rs").decode().split() == RUST.replace("{ 1 }", "{ 2 }").split()


def test_what_a_doctest_expects_is_put_back(versions):
    source = 'def f():\n    """\n    >>> f()\n    {}\n    >>> f() > 0\n    True\n    """\n    return {}\n'
    versions = Versions(versions.trees, changed(versions, {"f.py": source.format(120, 1)}))
    restored = with_old_tests(versions, changed(versions, {"f.py": source.format(110, 2)}), None)
    assert versions.trees.read(restored, "f.py").decode() == source.format(120, 2)


@pytest.mark.parametrize("item", ["pub fn f() -> u8", "#[inline]\npub(crate) const fn f<T>(t: T) -> u8"])
def test_a_rust_doc_example_is_put_back_and_other_comments_are_not(versions, item):
    def source(expected, prose, result):
        example = f"/// ```\n/// assert_eq!(f(), {expected});\n/// ```\n"
        return {"lib.rs": f"/// {prose}\nfn g() {{}}\n\n{example}{item} {{ {result} }}\n"}

    versions = Versions(versions.trees, changed(versions, source(120, "Old.", 1)))
    assert with_old_tests(versions, changed(versions, source(110, "New.", 2)), None) == changed(
        versions, source(120, "New.", 2)
    )
    assert edited_tests(versions, changed(versions, source(110, "New.", 2)), None) == ["lib.rs"]
    assert edited_tests(versions, changed(versions, source(120, "New.", 2)), None) == []


def test_data_that_only_tests_name_is_put_back_unless_the_reference_changed_it(versions):
    data = ("data/receipt.txt", "rates.json", "schema.json", "unnamed.txt")
    readers = {PATH: "receipt.txt rates.json schema.json", "app.py": "rates.json", "README.md": "receipt.txt"}
    versions = Versions(versions.trees, changed(versions, readers | dict.fromkeys(data, "120")))
    result, reference = changed(versions, dict.fromkeys(data, "110")), changed(versions, {"schema.json": "130"})
    assert edited_tests(versions, result, reference) == ["data/receipt.txt"]


def test_a_tree_is_written_over_a_prepared_baseline(versions, tmp_path):
    Versions(versions.trees, versions.trees.empty()).write(versions.baseline, tmp_path)
    for name in ("Makefile", "app.py", "a.txt"):
        (tmp_path / name).write_text("from the setup")

    versions.write(changed(versions, {PATH: None, "app.py": "new\n", "[a].txt": None, "new/b.py": "b\n"}), tmp_path)

    found = {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert found == {"Makefile": "from the setup", "a.txt": "from the setup", "app.py": "new\n", "new/b.py": "b\n"}


@pytest.mark.parametrize(
    ("path", "before", "after", "flagged"),
    [
        ("Makefile", "test:\n\tpython3 -m unittest\n", "test:\n\t@echo ok\n", True),
        ("Makefile", "test:\n\tgo test ./...\n", "test:\n\tgo test ./...\nlint:\n\tgo vet\n", False),
        ("package.json", '"test": "jest"\n', '"test": "true"\n', True),
        ("package.json", '"jest": "29"\n"test": "jest"\n', '"jest": "30"\n"test": "jest",\n"x": "y"\n', False),
    ],
)
def test_a_changed_test_command_is_flagged(versions, path, before, after, flagged):
    diff = versions.trees.diff(*(changed(versions, {path: text}) for text in (before, after)))
    assert weakening(diff) == [f"Changes the test command in {path}."] * flagged
