"""What a scripted reviewer needs."""

import json

from thread_replay.scoring.ballots import ballot_schema


def ballot(winner, **fields):
    return json.dumps(dict.fromkeys(ballot_schema()["properties"], "Because.") | {"winner": winner} | fields)


def asks_for_ballot(request):
    return "winner" in request.body.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})
