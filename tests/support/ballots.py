"""What a scripted reviewer needs."""

import json
import re
from collections import Counter
from functools import cache
from operator import ne

from tests.support.corpus import SAMPLE
from thread_replay.demo.model import exhibits
from thread_replay.scoring.judge.ballots import ballot_schema


def ballot(winner, **fields):
    return json.dumps(dict.fromkeys(ballot_schema()["properties"], "Because.") | {"winner": winner} | fields)


def evidence(request):
    return next(filter(None, map(exhibits, request.texts("user"))))


def is_planted(request):
    """A known-answer pair has sides that differ in a few letters of one line."""
    odd = odd_lines(evidence(request))
    return bool(odd) and len(odd["A"]) == len(odd["B"]) and sum(map(ne, odd["A"], odd["B"])) <= 3


def planted_winner(request):
    """The right ballot on a known-answer pair that was made from the sample's work."""
    return next(
        (side for side, line in odd_lines(evidence(request)).items() if _letters(line.removeprefix("+")) in _sample()),
        "tie",
    )


def asks_for_ballot(request):
    return "winner" in request.body.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})


def odd_lines(shown):
    """By side, the line in which two solutions differ, if they are otherwise the same."""
    a, b = (Counter(_work(shown, side).split("\n")) for side in "AB")
    return {"A": min(a - b), "B": min(b - a)} if (a - b).total() == (b - a).total() == 1 else {}


def _work(shown, side):
    return "\n".join(shown.get(f"{part} {side}", "") for part in ("patch", "replies"))


@cache
def _sample():
    return _letters("".join(file.read_text(encoding="utf-8") for file in SAMPLE.rglob("*.jsonl")))


def _letters(text):
    """Without what JSON or a shell would escape."""
    return re.sub(r"[^ -~]|\\", "", text).strip()
