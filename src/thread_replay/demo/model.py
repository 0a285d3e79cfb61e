"""The demo's scripted models. The hasty ones get every task wrong, and the others get it right."""

from collections.abc import Collection
from dataclasses import dataclass

from thread_replay.demo.responses import HttpError, Reply, Request, add_files, say, usage
from thread_replay.demo.reviewer import exhibits, review
from thread_replay.demo.work import asked_for

REQUESTS = 2
USAGE = {"input_tokens": 180_000, "cached_input_tokens": 120_000, "output_tokens": 8_000}
"""Made-up counts, alike for every request, in the history and in a replay."""


@dataclass(frozen=True)
class DemoModels:
    """A script for ScriptedResponses."""

    hasty: Collection[str]

    def __call__(self, request: Request) -> Reply | HttpError:
        if exhibits(request.prompt):
            return review(request)
        if not (conversion := asked_for(request.prompt)):
            return HttpError(400, {"message": "The demo's scripted models know only the demo's tasks."})
        is_hasty = request.model in self.hasty
        files = conversion.blunder() if is_hasty else conversion.solution(f"So many {conversion.target}.")
        step = say(f"{conversion.name} is in place.") if request.index else add_files(files)
        return Reply([step], usage(USAGE["input_tokens"], USAGE["cached_input_tokens"], 0, USAGE["output_tokens"], 0))
