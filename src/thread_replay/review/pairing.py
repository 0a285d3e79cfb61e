"""Which claims are the same finding: those in one place that say much the same."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

from thread_replay.review.records import Claim

NEAR_LINES = 5
ALIKE_ON_THE_SAME_LINES, ALIKE_NEARBY = 0.3, 0.4
_ENDING = re.compile(r"(?<=...)(ing|ies|ed|es|e|s|y)$")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an the this that these those it its is are was were be been being has have had do does did can could may "
        "might will would should of in on at to for from by with without into as and or but so if when where which "
        "while than then there no not now any all every each only also because instead even still code line function "
        "change new",
    )
)


def group(claims: Sequence[tuple[str, Claim]]) -> list[list[int]]:
    """Group claims, each given with its run, by index. The most alike join first, and one run's claims stay apart."""
    groups = {index: [index] for index in range(len(claims))}
    pairs = ((likeness(claims[a][1], claims[b][1]), a, b) for a, b in combinations(groups, 2))
    for _, a, b in sorted((pair for pair in pairs if pair[0]), key=lambda pair: -pair[0]):
        if {claims[index][0] for index in groups[a]}.isdisjoint(claims[index][0] for index in groups[b]):
            joined = sorted(groups[a] + groups[b])
            groups |= dict.fromkeys(joined, joined)
    return [members for index, members in groups.items() if members[0] == index]


def likeness(one: Claim, other: Claim) -> float:
    """How alike two claims are: zero for different findings, and more for closer words and lines."""
    gap = max(one.lines[0] - other.lines[1], other.lines[0] - one.lines[1], 0)
    if one.path != other.path or gap > NEAR_LINES:
        return 0
    ours, theirs = _stems(one.claim), _stems(other.claim)
    shared = len(ours & theirs) / min(len(ours), len(theirs))
    if shared < (ALIKE_NEARBY if gap else ALIKE_ON_THE_SAME_LINES):
        return 0
    return shared + len(ours & theirs) / len(ours | theirs) + 0.1 / (1 + gap)


@lru_cache(maxsize=4096)
def _stems(claim: str) -> frozenset[str]:
    """The stems of a claim's words. An identifier stays whole, or all claims on one variable would seem alike."""
    text = re.sub(r"([\u3040-\u9fff])", r" \1 ", claim.casefold())  # these scripts put no spaces between words
    words = (word for word in re.findall(r"\w\w+|[\u3040-\u9fff]", text) if word not in _FILLER)
    stems = frozenset(word if "_" in word else _ENDING.sub("", word)[:6] for word in words)
    return stems or frozenset([claim])
