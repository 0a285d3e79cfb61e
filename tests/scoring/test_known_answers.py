from difflib import unified_diff
from random import Random

import pytest

from thread_replay.scoring.judge.planting import shuffled, with_fault
from thread_replay.scoring.judge.review_prompt import Solution


def work(files, before=None, reply="Done."):
    patch = b""
    for path, text in files.items():
        lines = unified_diff((before or {}).get(path, "").splitlines(True), text.splitlines(True), path, path, n=1)
        patch += f"diff --git a/{path} b/{path}\n{''.join(lines)}".encode()
    return Solution(patch, [reply])


def faults(files, before=None):
    """Each line that some seed puts into the work, which must keep its size and its reply."""
    good, found = work(files, before), set()
    for seed in range(12):
        bad = with_fault(good, lambda path: files[path].encode(), Random(seed))
        assert (len(bad.patch), bad.replies) == (len(good.patch), good.replies)
        [line] = set(bad.patch.split(b"\n")) - set(good.patch.split(b"\n"))
        found.add(line.decode().removeprefix("+").strip())
    return found


@pytest.mark.parametrize(
    ("path", "text", "spoilt_lines"),
    [
        ("a.py", "if a == b:\n    last = len(items) - 1\n", {"last = len(items) + 1"}),
        ("a.py", "x = min(a, b)\ny = all(c)\n", {"x = max(a, b)", "y = any(c)"}),
        ("a.go", "if err != nil && retry {\n}\n", {"if err != nil || retry {"}),
        ("a.ts", "// é: a && b\nconst s = 'é && b';\nif (a === b) go();\n", {"if (a !== b) go();"}),
        ("a.rs", "fn f(v: Vec<u8>) -> u8 { v[0] }\n", {"fn f(v: Vec<u8>) -> u8 { v[1] }"}),
        ("a.py", "import json\nprint(json)\n", {"import jsno", "print(jsno)"}),
        ("a.toml", "retries = 3\n", {"retries = 4"}),
        ("a.md", "1. Call `total` first.\n", {"1. Call `totla` first."}),
    ],
)
def test_the_subtlest_certain_fault_is_put_in(path, text, spoilt_lines):
    assert faults({path: text}) == spoilt_lines


def test_only_added_code_is_spoilt_and_source_comes_before_tests_and_documents():
    old = 'first = rows[0]\n"""\nOne.\nTwo.\nThree.\n"""\n'
    new = old.replace("Two.", "Two, or n + 1.") + "same = a == b\n"
    files = {"README.md": "Use 2.\n" * 9, "tests/test_a.py": "assert f(x) == 0\n" * 9, "a.py": new}
    assert faults(files, {"a.py": old}) == {"same = a != b"}


def test_work_that_adds_no_line_is_spoilt_in_its_last_reply():
    answer = Solution(b"", ["It has 3 callers.", "It raises `ValueError` on line 12."])
    assert with_fault(answer, lambda path: None, Random(0)).replies == [
        "It has 3 callers.",
        "It raises `ValueError` on line 22.",
    ]
    assert with_fault(Solution(b"", ["No."]), lambda path: None, Random(0)) is None


def test_shuffling_keeps_each_file_whole():
    good = work(dict.fromkeys(("a.py", "b.py", "c.py"), "x = 1\n"))
    orders = {shuffled(good, Random(seed)).patch for seed in range(9)}
    assert len(orders) > 1
    assert all(sorted(patch.split(b"diff --git")) == sorted(good.patch.split(b"diff --git")) for patch in orders)
