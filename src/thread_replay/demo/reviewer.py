"""The demo's scripted reviewer. It is not told which side is which, but it knows what a right solution holds."""

import json
import re

from thread_replay.demo.responses import Reply, Request, say, usage
from thread_replay.demo.work import asked_for
from thread_replay.scoring.judge.ballots import Ballot

_EXHIBIT = re.compile(r"^BEGIN (.+?) (\w+)\n(.*?)\nEND \1 \2$", re.DOTALL | re.MULTILINE)


def exhibits(prompt: str) -> dict[str, str]:
    """The evidence in a reviewer's prompt, by name."""
    return {name: text for name, _, text in _EXHIBIT.findall(prompt)}


def review(request: Request) -> Reply:
    """Answer a request for a ballot."""
    shown = exhibits(request.prompt)
    conversion = asked_for(shown["request"])
    wanted = {f"+{line}" for line in conversion.code} if conversion else set()
    right = [side for side in "AB" if wanted <= set(shown[f"patch {side}"].splitlines())]
    ballot = dict.fromkeys(Ballot.model_fields, "No difference.")
    ballot["correctness"] = " ".join(f"{side} is {'right' if side in right else 'wrong'}." for side in "AB")
    ballot["winner"] = right[0] if len(right) == 1 else "tie"
    return Reply([say(json.dumps(ballot))], usage(9000 + len(request.prompt) // 4, 8000, 0, 350, 150))
