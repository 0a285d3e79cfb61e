"""Messages that were written for the tools, in the page's words."""

import re

import pytest

from thread_replay.reports.rendering import STATIC, advice
from thread_replay.reports.wording import CONTROLS, linked, reworded, titled


@pytest.mark.parametrize(
    ("message", "plain"),
    {
        "If it is /x, give that as the override `repo`.": "If it is /x, give that under “Repository”.",
        "Split it with `split_after` 1,3, so that": "Use “In chunks” and split it after turn 1,3, so that",
        "Describe the image in the override `prompts`.": "Describe the image in “Prompts”.",
        "Give another `test` command.": "Give another “Test command”.",
        "To make the rest, preview with retry=ab12.": "To make the rest, retry this batch.",
        "It ran as `root`, so run `git fsck`.": "It ran as `root`, so run `git fsck`.",
    }.items(),
)
def test_an_argument_becomes_its_control(message, plain):
    assert reworded(message) == plain


def test_links_and_code_are_the_only_markup():
    assert linked("<b> `<i>` preview with retry=ab12") == (
        '&lt;b&gt; <code>&lt;i&gt;</code> <a href="#/retry/ab12">retry this batch</a>'
    )


def test_a_report_links_only_to_its_batch_and_masks():
    assert advice(f"Give a `test` command for ghp_{'Zx81' * 9} <b>, or preview with retry=ab12.") == (
        'Give a “Test command” for [masked] &lt;b&gt;, or <a href="#/retry/ab12">retry this batch</a>.'
    )


@pytest.mark.parametrize(
    ("message", "plain"),
    {
        "a1: It is a1 of b.": "“Add a test”: It is a1 of b.",
        "Since: the runs; the prompts of a1; the baseline of a1; the test command of a1; the setup of a1.2.": (
            "Since: the runs; the prompts, the baseline, the test command of “Add a test”; the setup of “Part 2”."
        ),
    }.items(),
)
def test_a_task_goes_by_its_title(message, plain):
    assert titled(message, {"a1": "Add a `test`", "a1.2": "Part 2"}) == plain


def test_each_control_is_on_the_page():
    templates = "".join(path.read_text() for path in STATIC.parent.parent.glob("page/templates/*.html"))

    missing = [name for name, each in CONTROLS.items() if not re.search(rf'(/|stands-for="){each.field}"', templates)]

    assert missing == []
