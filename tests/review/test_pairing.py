import tomllib
from itertools import combinations, product
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from thread_replay.review.pairing import group, likeness
from thread_replay.review.records import Claim

PLACES = tomllib.loads(Path(__file__).with_name("claims.toml").read_text())["place"]


def claim(text, line=10, path="shop.py"):
    return Claim(path=path, lines=(line, line + 1), severity="low", claim=text)


def test_most_rewordings_pair_and_few_other_defects_on_the_same_lines_do():
    same = [pair for place in PLACES for wordings in place.values() for pair in combinations(wordings, 2)]
    different = [pair for place in PLACES for pair in product(*place.values())]
    paired = [sum(likeness(claim(a), claim(b)) > 0 for a, b in pairs) for pairs in (same, different)]
    print(f"Paired {paired[0]} of {len(same)} rewordings, and {paired[1]} of {len(different)} different defects.")
    assert paired[0] >= 0.75 * len(same) and paired[1] <= 0.1 * len(different)


def test_the_same_words_pair_only_in_the_same_place():
    text = "The handle is never closed."
    assert likeness(claim(text), claim(text, line=16))
    assert not likeness(claim(text), claim(text, line=17))
    assert not likeness(claim(text), claim(text, path="cart.py"))


def test_claims_without_spaces_or_words_can_pair():
    assert likeness(claim("列表为空时会除以零"), claim("空列表导致除以零错误"))
    assert not likeness(claim("列表为空时会除以零"), claim("查询存在注入风险"))
    assert likeness(claim("?"), claim("?"))


def test_each_claim_pairs_with_the_nearest_of_several():
    text = "The handle is never closed."
    claims = [("old", claim(text, 10)), ("old", claim(text, 14)), ("new", claim(text, 14))]
    assert group(claims) == [[0], [1, 2]]


WORDINGS = st.sampled_from([text for wordings in PLACES[0].values() for text in wordings])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.builds(claim, WORDINGS, st.integers(1, 20))), max_size=12))
def test_every_claim_is_in_one_group_with_no_other_of_its_run(claims):
    groups = group(claims)
    assert sorted(index for members in groups for index in members) == list(range(len(claims)))
    assert all(len({claims[index][0] for index in members}) == len(members) for members in groups)
