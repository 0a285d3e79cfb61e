"""What a scripted reviewer needs."""

import json

from thread_replay.demo.reviewer import exhibits
from thread_replay.scoring.judge.ballots import ballot_schema


def ballot(winner, **fields):
    return json.dumps(dict.fromkeys(ballot_schema()["properties"], "Because.") | {"winner": winner} | fields)


def is_planted(request):
    """A planted pair has one reply on both sides, or the spoilt one."""
    shown = next(filter(None, map(exhibits, request.texts("user"))))
    a, b = shown["last reply A"], shown["last reply B"]
    return a == b or any(reply.startswith("I looked into it.") for reply in (a, b))


def asks_for_ballot(request):
    return "winner" in request.body.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})
