"""What a scripted reviewer needs."""

import json
from operator import ne

from thread_replay.demo.reviewer import exhibits, is_in_the_sample, odd_lines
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
    return next((side for side, line in odd_lines(evidence(request)).items() if is_in_the_sample(line)), "tie")


def asks_for_ballot(request):
    return "winner" in request.body.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})
