"""What counts as an answer, and as having read."""

import json

import pytest

from thread_replay.agents.protocol import Activity
from thread_replay.errors import RunFailed
from thread_replay.review.questions import read_findings, read_rulings
from thread_replay.review.reading import opened_any, outside_reads
from thread_replay.review.records import Claim

CODE = "import os\n\n\ndef total(prices):\n    taxed = add_tax(prices)\n    return sum(taxed)\n"
DIFF = "diff --git a/src/shop.py b/src/shop.py\n@@ -4 +4 @@\n-    return 0\n+    return sum(taxed)\n"
CLAIMS = [Claim(path="a.py", lines=(line, line), severity="low", claim="Wrong.") for line in (1, 2)]


@pytest.mark.parametrize("reply", ['{"findings": [], "none": true}', '```json\n{"none": true}\n```', "None."])
def test_an_explicit_none_is_a_clean_review(reply):
    assert read_findings(reply) == []


@pytest.mark.parametrize("reply", ["", "Looks good!", "{}", "[]", '{"findings": []}', '{"findings": [{"path": "a'])
def test_anything_less_is_a_failure(reply):
    with pytest.raises(RunFailed, match="neither findings nor"):
        read_findings(reply)


def test_an_answer_is_found_amid_code_but_not_beside_another():
    answer = json.dumps({"findings": [{"claim": "One."}]})
    assert [found.claim for found in read_findings(f"It returns {{}} here. {answer} So `f() {{ }}` fails.")] == ["One."]
    with pytest.raises(RunFailed):
        read_findings(f'{answer} Otherwise I would say {{"none": true}}.')


def test_findings_outweigh_a_none_and_survive_odd_fields():
    rows = [{"claim": "One.", "severity": "HIGH", "start_line": "7"}, {"claim": "Two.", "severity": 1, "end_line": -1}]
    found = read_findings(json.dumps({"findings": rows, "none": True}))
    assert [(f.severity, f.start_line, f.end_line) for f in found] == [("high", 7, None), ("unrated", None, None)]


def verdicts(*given):
    return json.dumps({"verdicts": {number: {"verdict": verdict} for number, verdict in given}})


def test_verdicts_go_by_number():
    assert [r.verdict for r in read_rulings(verdicts((2, "Kill"), (1, "doubt")), CLAIMS)] == ["doubted", "killed"]


@pytest.mark.parametrize("reply", ["Fine.", verdicts((1, "keep")), verdicts((1, "keep"), (2, "maybe"))])
def test_a_validator_must_judge_each_finding(reply):
    with pytest.raises(RunFailed, match="no clear verdict"):
        read_rulings(reply, CLAIMS)


@pytest.mark.parametrize(
    ("kind", "asked", "output", "opened"),
    [
        ("command", "cat $TMPDIR/change.diff", DIFF, True),
        ("command", "git diff HEAD~1 | tail -1", "+    return sum(taxed)\n", True),
        ("command", "nl -ba src/shop.py | sed -n 4p", "     4\tdef total(prices):\n", True),
        ("command", "cat src/*.py", CODE, True),
        ("read", "/work/src/shop.py", "1→import os\n", True),
        ("read", "**/shop.py", "src/shop.py\n", False),
        ("command", "cat shop.py", "cat: shop.py: No such file or directory\n", False),
        ("command", "git diff --stat HEAD~1; wc -l src/shop.py", " src/shop.py | 2 +-\n6 src/shop.py\n", False),
        ("command", "cat shop.py", "import os\nprint(os.name)\n", False),
        ("command", "cd src; cat shop.py", CODE, True),
        ("command", "cat other.py", "import os\nprint(os.name)\n", False),
    ],
)
def test_opening_takes_lines_that_came_back(kind, asked, output, opened):
    activities = [Activity(kind, asked), Activity("output", output), Activity("message", CODE)]
    assert opened_any(activities, [("change.diff", DIFF), ("src/shop.py", CODE)]) is opened


def test_paths_beyond_the_workspace_are_reported_and_patterns_are_not(tmp_path):
    home, inside = tmp_path / "home", tmp_path / "open"
    for path in (inside / "work", home / "keys", home / "notes", home / "mail", home / "code", tmp_path / "next door"):
        path.mkdir(parents=True)
    commands = [
        "/bin/bash -lc 'cat a.py ../tmp/change.diff 2>/dev/null; rg \"/api/users\" . | sed /x/d; echo $((4 / 2))'",
        "/bin/bash -lc 'ls ~/keys/*; cat \"../../next door\"'",
        f"python3 -c \"open('{home}/mail')\"",
        "cat $HOME/notes; echo it's",
        "find / -name x",
    ]
    activities = [*(Activity("command", each) for each in commands), Activity("read", f"secret {home}/code")]
    expected = [home / "code", home / "keys", tmp_path / "next door", home / "mail", home / "notes", "/"]
    assert outside_reads(activities, inside / "work", inside, home) == list(map(str, expected))
