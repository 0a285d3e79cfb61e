import pytest

from thread_replay.demo.responses import Request
from thread_replay.demo.reviewer import review
from thread_replay.scoring.judge.ballots import read_ballot
from thread_replay.scoring.judge.review_prompt import Case, Entry, brief

GOOD = Entry(b"+def sign(x):\n+    assert sign(0) == 0\n", ["Added it, with a test."], "Result: passed")


def winner(a, b, folder):
    text = brief(Case("", "Add sign(x).", "Result: passed"), a, b, folder)
    reply = review(Request({"input": [{"role": "user", "content": [{"text": text}]}]}, {}, "thread", 0, 0))
    return read_ballot(reply.items[0]["content"][0]["text"]).winner


@pytest.mark.parametrize(
    "worse",
    [
        Entry(GOOD.patch + b"+\n", GOOD.replies, "Result: failed"),
        Entry(GOOD.patch + b"-assert a\n-assert b\n", GOOD.replies, GOOD.tests),
        Entry(b"+def other(x):\n+    assert other(0)\n", GOOD.replies, GOOD.tests),
        Entry(b"+def sign(x):\n", ["Added it."], GOOD.tests),
    ],
)
def test_the_demos_reviewer_follows_the_evidence_to_either_side(worse, tmp_path):
    assert (winner(GOOD, worse, tmp_path), winner(worse, GOOD, tmp_path)) == ("A", "B")
