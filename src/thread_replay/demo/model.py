"""The demo's scripted models. The hasty ones get every task wrong, the others get it right, and any can review."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from thread_replay.demo.responses import HttpError, Reply, Request, add_files, say, usage
from thread_replay.demo.work import asked_for
from thread_replay.scoring.judge.ballots import Ballot

REQUESTS = 2
USAGE = {"input_tokens": 180_000, "cached_input_tokens": 120_000, "output_tokens": 8_000}
"""Made-up counts, alike for every request, in the history and in a replay."""
_EXHIBIT = re.compile(r"^BEGIN (.+?) (\w+)\n(.*?)\nEND \1 \2$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class DemoModels:
    """A script for ScriptedResponses."""

    hasty: Collection[str]

    def __call__(self, request: Request) -> Reply | HttpError:
        if exhibits(request.prompt):
            return _review(request)
        if not (conversion := asked_for(request.prompt)):
            return HttpError(400, {"message": "The demo's scripted models know only the demo's tasks."})
        is_hasty = request.model in self.hasty
        files = conversion.blunder() if is_hasty else conversion.solution(f"So many {conversion.target}.")
        step = say(f"{conversion.name} is in place.") if request.index else add_files(files)
        return Reply([step], usage(USAGE["input_tokens"], USAGE["cached_input_tokens"], 0, USAGE["output_tokens"], 0))


def exhibits(prompt: str) -> dict[str, str]:
    """The evidence in a reviewer's prompt, by name."""
    return {name: text for name, _, text in _EXHIBIT.findall(prompt)}


def _review(request: Request) -> Reply:
    """Answer a request for a ballot. The script is not told which side is which, but knows a right solution."""
    shown = exhibits(request.prompt)
    conversion = asked_for(shown["request"])
    wanted = {f"+{line}" for line in conversion.code} if conversion else set()
    right = [side for side in "AB" if wanted <= set(shown[f"patch {side}"].splitlines())]
    ballot = dict.fromkeys(Ballot.model_fields, "No difference.")
    ballot["correctness"] = " ".join(f"{side} is {'right' if side in right else 'wrong'}." for side in "AB")
    ballot["winner"] = right[0] if len(right) == 1 else "tie"
    return Reply([say(json.dumps(ballot))], usage(9000 + len(request.prompt) // 4, 8000, 0, 350, 150))
