"""Judging commands by their text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.rewind.events.command_effects import effects_of


@pytest.mark.parametrize(
    ("script", "writes", "opaque"),
    [
        ("grep -rn 'a > b' . | head 2>&1; git diff # it's fine", [], False),
        ("CI=1 go test ./... && npm run test:unit", [], False),
        ("cd src && sed -i '' -e 's/a/b/' a.py", ["/r/src/a.py"], False),
        ("sed -n 1,5p a.py 2>/dev/null", ["/dev/null"], False),
        ("cat > 'a b.txt' <<'EOF'\nrm -rf x > y\nEOF\nls", ["/r/a b.txt"], False),
        ("grep -l a *.py | xargs sed -i s/a/b/", ["/r/**"], False),
        (r"find . -name '*.py' -exec perl -pi -e 's/a/b/' {} \;", ["/r/**"], False),
        ("for f in a b; do echo x | tee -a docs/$f.md; done", ["/r/docs/a.md", "/r/docs/b.md"], False),
        ("git -C lib mv a b; git restore c", ["/r/lib/a", "/r/lib/b", "/r/c"], False),
        ("python3 - <<EOF\nopen('a.py', 'w').write('x')\nEOF", ["/r/a.py"], True),
        ("python3 -c 'print(1)'", [], False),
        ("gofmt -w a.go; mise run fmt", ["/r/a.go"], True),
        ("./scripts/release.sh", [], True),
        ("timeout 60s rtk proxy cat a.py; chmod +x run.sh; jest -t update", [], False),
        ('body=$(mktemp).md; cat > "$body" <<E\nText\nE\ntouch "${TMPDIR:-/tmp}/a"', ["/tmp/made.md", "/tmp/a"], False),
        ('OUT="docs/api"; echo > "$OUT/a.md"; echo > $HOME/b', ["/r/docs/api/a.md", "~/b"], False),
        ("go test ./... -update", [], True),
        ("curl -s -o logo.svg localhost", ["/r/logo.svg"], False),
        ("git checkout main -- a.py", ["/r/a.py"], False),
        ("echo 'open", [], True),
    ],
)
def test_what_a_command_writes(script, writes, opaque):
    effects = effects_of(script, "/r")
    assert (effects.writes, effects.opaque) == (writes, opaque)


def test_only_what_is_named_in_full_is_certainly_removed():
    assert effects_of('rm -f "$tmp" a.py; ls | xargs rm; find . -exec rm {} +', "/r").moves == [("/r/a.py", None)]


def test_programs_that_run_elsewhere_leave_the_repository_alone():
    script = "(cd /other && make && git commit -am x); git -C /other pull; cd /other; cp a /r/b; cd -; touch c"
    effects = effects_of(script, "/r", "/r", lambda path: path.startswith("/r"))
    assert (effects.writes, effects.opaque, effects.commits, effects.moves_head) == (["/r/b", "/r/c"], *[False] * 3)


@pytest.mark.parametrize(
    ("script", "switches"),
    [
        ("git switch -c new origin/main && git pull -r origin next", [("checkout", "origin/main"), ("pull", "next")]),
        ("git merge -m 'Take it' topic; git checkout -", [("merge", "topic"), ("checkout", "-")]),
        (
            "gh pr checkout 7; gh pr merge -sd 8; gh pr merge 7 --delete-branch",
            [("checkout", None), ("pull", None), ("pull", None)],
        ),
        ("git reset --hard HEAD~1; git checkout --ours a.py; gh pr merge 7", []),
    ],
)
def test_where_head_is_taken(script, switches):
    assert [(each.verb, each.target) for each in effects_of(script, "/r").switches] == switches


def test_what_moves_head():
    scripts = ("git pull -r", "git checkout main", "git checkout -b new", "git checkout -- a", "git stash list")
    assert [effects_of(script, "/r").moves_head for script in scripts] == [True, True, False, False, False]


@given(
    st.lists(st.sampled_from([*"\n\"'\\<>|&;() $#\0", "git", "-C", "cd", "mv", "find", "-exec", "sed", "-i", "<<E"]))
)
def test_any_text_can_be_judged(words):
    assert all(path.startswith(("/", "~")) for path in effects_of(" ".join(words), "/r").writes)
