"""A message's markup, as the page shows it."""

import re

import pytest

from thread_replay.reports.rendering import STATIC, advice
from thread_replay.reports.wording import CONTROLS, linked, plain


@pytest.mark.parametrize(
    ("message", "shown"),
    {
        "If it is /x, give that as `overrides.repo`.": "If it is /x, give that as “Repository”.",
        "Give another `test` command, or `retry` it.": "Give another test command, or retry it.",
        "It ran as `root`, so run `git fsck`.": "It ran as `root`, so run `git fsck`.",
        "The user must choose `repo`, not `repo": "The user must choose “Repository”, not `repo",
    }.items(),
)
def test_only_a_marked_argument_changes(message, shown):
    assert plain(message) == shown


def test_links_and_code_are_the_only_markup():
    assert linked("<b> `<i>` `cap_usd`") == (
        '&lt;b&gt; <code>&lt;i&gt;</code> <a href="#/approve" data-action="control" data-name="cap_usd">Cap</a>'
    )


def test_a_report_links_to_no_form_and_masks():
    assert advice(f"Give `repo` for ghp_{'Zx81' * 9} <b>.") == "Give “Repository” for [masked] &lt;b&gt;."


def test_each_control_is_on_the_page():
    templates = "".join(path.read_text() for path in STATIC.parent.parent.glob("page/templates/*.html"))

    missing = [
        name for name, each in CONTROLS.items() if not re.search(rf'(/|stands-for="|\("){each.field}"', templates)
    ]

    assert missing == []
