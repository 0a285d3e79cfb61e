"""Patches from real git, shown as tables."""

import html
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from tests.support.batches import PATCH
from thread_replay.reports.diffs import MOST_FILES, Note, render_patch
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.patches import file_changes

NAMES = ["a b/c b/d.py", '"><img src=x onerror=alert(1)>.txt', "tab\tand\nnewline", "naïve 日本.md", "back\\slash"]


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def new_file(name, lines):
    body = "".join(f"+{line}\n" for line in lines)
    return f"diff --git a/{name} b/{name}\nnew file mode 100644\n@@ -0,0 +1,{len(lines)} @@\n{body}".encode()


def test_whatever_git_writes_is_shown(tmp_path):
    git = Git(tmp_path)
    git("init", "--quiet")
    for name in ("old name", "gone", "tool", "becomes-link"):
        (tmp_path / name).write_text(f"{name}\n" * 5)
    git("add", "-A")
    before = git("write-tree").strip()
    (tmp_path / "old name").rename(tmp_path / "new → name")
    (tmp_path / "gone").unlink()
    (tmp_path / "tool").chmod(0o755)
    (tmp_path / "becomes-link").unlink()
    (tmp_path / "becomes-link").symlink_to("tool")
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"<script>alert({len(name)})</script>\n++ b/x\n-- a/x\ndiff --git a/x b/x")
    (tmp_path / "latin.txt").write_bytes(b"caf\xe9\r\nlone\rreturn \x1b[31m \xe2\x80\xaeevil\n")
    (tmp_path / "image.png").write_bytes(b"\0" + os.urandom(200))
    git("add", "-A")
    git("diff", "--cached", "--binary", "-M", f"--output={tmp_path / 'patch'}", before)

    remarks = {change.path: change.remarks for change in file_changes((tmp_path / "patch").read_bytes())}
    assert remarks == {
        **{name: ["new"] for name in (*NAMES, "latin.txt")},
        "new → name": ["renamed from old name"],
        "gone": ["deleted"],
        "tool": ["mode 100644 to 100755"],
        "image.png": ["new", "binary"],
        "becomes-link": ["new", "symbolic link"],
    }
    shown = render_patch(tmp_path / "patch", "p")
    assert not re.search("<(script|img)|damaged", shown)
    assert text_of(shown).count("diff --git a/x b/x") == len(NAMES)
    assert "caf\ufffd␍" in shown
    assert "lone␍return <U+001B>[31m <U+202E>evil" in text_of(shown)


def test_old_and_new_lines_face_each_other_highlighted():
    (row,) = [line for line in render_patch(PATCH, "p").splitlines() if "old removed" in line]
    assert '<span class="k">return</span>' in row
    assert re.fullmatch(r'\s*5    return total.*5    """Return the average.*', text_of(row))


def test_notes_go_on_their_lines_and_none_is_lost():
    notes = [
        Note("tally/core.py", 6, "<on the line>"),
        Note("tally/core.py", 99, Markup("<b>beyond the hunk</b>")),
        Note("elsewhere.py", None, "in another file"),
    ]
    shown = render_patch(PATCH, "p", notes)
    assert "<b>beyond the hunk</b>" in shown
    order = (
        r"if not values:\s*tally/core.py:6<on the line>\s*7 .*:99, which the diff does not show.*beyond.*elsewhere.py"
    )
    assert re.search(order, text_of(shown), re.DOTALL)


@pytest.mark.parametrize(
    ("first", "last", "under", "is_shown"),
    [(1, 11, "ten", True), (12, 50, "fifty", True), (3, 4, "ten", False), (45, None, "fifty", False)],
)
def test_a_note_goes_under_its_first_line_that_is_shown_or_else_the_nearest(first, last, under, is_shown):
    patch = b"diff --git a/x b/x\n@@ -9,0 +10,2 @@\n+ten\n+eleven\n@@ -47,0 +50,1 @@\n+fifty\n"

    text = text_of(render_patch(patch, "p", [Note("x", first, "A fault.", last_line=last)]))

    assert re.search(rf"{under}\s*x:{first}", text)
    assert ("does not show" not in text) == is_shown


def test_a_huge_patch_is_cut_and_says_so():
    files = [new_file("long.txt", ["x" * 99_999, *map(str, range(20_000))])]
    shown = render_patch(b"".join(files + [new_file(f"f{n}", ["x"]) for n in range(MOST_FILES + 6)]), "p")
    assert len(shown) < 400_000
    assert all(text in shown for text in ("… (cut)", "19001 more lines", "7 more files", "+20001"))


@pytest.mark.parametrize(
    ("patch", "said"), [(None, "No patch is available"), (b"", "No file was changed"), (PATCH[:-30], "damaged")]
)
def test_missing_empty_and_damaged_patches_are_told_apart(patch, said):
    assert said in render_patch(patch, "p")


@given(st.sampled_from(["x.py", "x.md", "x.html", "x.sh-session"]), st.lists(st.text("a<'\"\\`#\r\x0c\ufeff\t $")))
def test_highlighting_keeps_every_line(name, lines):
    assert render_patch(new_file(name, lines), "p").count('class="code new added"') == len(lines)
