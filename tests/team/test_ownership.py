"""Ownership patterns, and the checks on a roster."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.team import role
from thread_replay.api.team import Role
from thread_replay.errors import Refusal
from thread_replay.team.ownership import covers, normalised, overlap
from thread_replay.team.plan import checked_roles


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src", "./src/api/", True),
        ("src/api", "src/api2", False),
        (".", "README.md", True),
        ("src/*", "src/api/views.py", True),
        ("src/*.py", "src/api", False),
        ("src/*.py", "src/test_*", True),
        ("src/a*.py", "src/b*.py", False),
        ("src/?.py", "src/ab.py", False),
        ("**/*.md", "src", True),
        ("**/*.md", "**/*.py", False),
        ("app/[id]", "app/i", False),
    ],
)
def test_patterns_overlap_when_a_file_could_match_both(one, other, expected):
    one, other = normalised(one), normalised(other)
    assert overlap(one, other) == overlap(other, one) == expected


PATTERNS = st.lists(st.sampled_from(["a", "b", "*", "**", "?", "a*", "*.x"]), min_size=1, max_size=3).map("/".join)
FILES = ["/".join(names) for depth in (1, 2, 3) for names in product(["a", "b", "a.x"], repeat=depth)]


@given(PATTERNS, PATTERNS)
def test_no_file_has_two_owners_whose_patterns_do_not_overlap(one, other):
    assert overlap(one, other) or not any(covers([one], file) and covers([other], file) for file in FILES)


def test_a_file_name_is_never_a_pattern():
    assert covers(["src"], "src/**")
    assert not covers(["src"], "**")


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        ([], "has 0 workers"),
        ([role(f"w{n}") for n in range(17)], "has 17 workers"),
        ([role("api"), role("API")], "is repeated"),
        ([role("Leader")], "cannot be a worker's name"),
        ([role("../up", "src")], "cannot be a worker's name"),
        ([role("api") | {"owns": []}], "owns nothing"),
        ([role("api", peers=["ghost"])], "unknown peer 'ghost'"),
        ([role("api", "src/{a,b}")], "Braces"),
        *(([role("api", path)], "not a path inside") for path in ("/etc", "a/../../b", " ", "~/src")),
    ],
)
def test_a_bad_roster_is_refused(roster, cause):
    with pytest.raises(Refusal, match=cause):
        checked_roles([Role(**each) for each in roster])
