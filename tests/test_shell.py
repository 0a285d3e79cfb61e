"""Which programs a script runs, with which arguments and in which folder."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thread_replay.history.shell import UNKNOWN, invocations


@pytest.mark.parametrize(
    "script",
    [
        "(cd a && touch x); touch y",
        "(cd a; (cd b; touch x); touch y) && touch z",
        "{ cd a; touch x; }; touch y",
        'out=$(cd a && touch x); touch y; echo "`cd a; touch z`"; touch w',
        "cat <(cd a; touch x); touch y",
        "cd a | cat; touch x",
        "cd a && echo 2>&1 | cat; touch x",
        "cd a && touch x & wait; touch y",
        "cd a && echo > x; echo >> ../y",
        "(cd a; echo) > x",
        "cd a || cd /; touch x",
        "pushd a; touch x; pushd b; touch y; popd; popd; touch z",
        "cd a/b; touch x; cd -; touch y",
        'top=$(pwd); cd a; touch x "$top/y" "$PWD/z"; cd "$OLDPWD"; touch w',
        "bash -c 'cd a && touch x'; touch y",
        "sh <<'E'\ncd a\ntouch x\nE\ntouch y",
        "eval 'cd a'; touch x",
        "env -C a A=1 touch x; timeout 5s nice -n 3 touch y",
        'make_it() { cd a; touch "$1"; }; touch x; (make_it y); touch z',
        "never() { touch x; }; touch y",
        "d=a; (d=a/b); touch $d/x; export e=a/b; touch ${e}/y",
        'for d in a a/b; do (cd "$d" && touch x); done; touch y',
        "if cd a; then touch x; fi; touch y",
        "cat > x <<'E' && cd a\ncd b; touch no\nE\ntouch y",
        "cat <<E > x\n(cd a)\nE\n# cd a\necho 'cd a' \"; cd a\"; touch y",
        'names="x y"; touch $names a/{v,w}.py b\\ c "d\\"e" \\\n  f',
    ],
)
def test_files_are_written_where_bash_writes_them(script, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True, capture_output=True)
    calls = invocations(script, str(tmp_path))
    touched = {tmp_path / call.cwd / name for call in calls if call.words[:1] == ["touch"] for name in call.words[1:]}
    redirected = {tmp_path / name for call in calls for name in call.outputs}
    assert touched | redirected == {path for path in tmp_path.rglob("*") if path.is_file()}


def test_what_only_running_would_tell_is_unknown():
    calls = invocations('cd "$(dirname $0)" && rm $x/a; cd "$(git rev-parse --show-toplevel)"; ls', "/r/lib", "/r")
    assert [(call.words, call.cwd) for call in (calls[1], calls[-1])] == [(["rm", "**/a"], "/r/lib/**"), (["ls"], "/r")]


@pytest.mark.parametrize(
    "script",
    [
        "echo 'open",
        "(" * 3_000 + "ls" + ")" * 3_000,
        'echo "$(' * 500 + "ls" + ')"' * 500,
        "f() { f; f; }; f",
        "ls && " * 6_000 + "ls",
    ],
    ids=["broken", "nested", "substituted", "recursive", "long"],
)
def test_a_script_that_cannot_be_followed_runs_something_unknown(script):
    assert [UNKNOWN] in [call.words for call in invocations(script, "/r")]


@given(st.lists(st.sampled_from([*"\n\"'`\\<>|&;(){},$#=\0\ud800 ", "cd ", "for ", "f", "env ", "sh -c ", "<<E", "E"])))
def test_any_text_can_be_read(pieces):
    assert all(call.cwd.startswith(("/", "~")) for call in invocations("".join(pieces), "/r"))
