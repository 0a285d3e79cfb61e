"""The demo's two scripted models. One is careful, and one is hasty. What each writes is in work.toml."""

import json
import tomllib
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from thread_replay.demo.responses import HttpError, Json, Reply, Request, js, say, shell, usage
from thread_replay.demo.reviewer import exhibits, review
from thread_replay.records.base import Record

THINKING_SECONDS = 0.2  # so that there is progress to watch


class Answer(Record):
    patch: str
    reply: str


class Turn(Record):
    prompt: str
    commit: str | None = None
    careful: Answer
    hasty: Answer


class SampleThread(Record):
    id: str
    turns: list[Turn]


_WORK = tomllib.loads(Path(__file__).with_name("work.toml").read_text(encoding="utf-8"))
THREADS = [SampleThread.model_validate(thread) for thread in _WORK["threads"]]
_TURNS = {turn.prompt: turn for thread in THREADS for turn in thread.turns}


@dataclass(frozen=True)
class DemoModels:
    """A script for ScriptedResponses. Each kind of request that the demo can make has one branch in `__call__`."""

    hasty: str

    def __call__(self, request: Request) -> Reply | HttpError:
        if turn := _TURNS.get(request.prompt):
            return _work(request, turn, careful=request.model != self.hasty)
        if exhibits(request.prompt):
            return review(request)
        return HttpError(400, {"message": "The demo's scripted model knows only the sample threads."})


def _work(request: Request, turn: Turn, careful: bool) -> Reply:
    answer = turn.careful if careful else turn.hasty
    steps = [shell("cat README.md tally/*.py"), _apply(answer.patch)]
    if careful:
        steps.append(shell("python3 -m unittest"))
    if turn.commit:
        steps.append(shell(f"git add -A && git commit -qm '{turn.commit}'"))
    steps.append(say(answer.reply))
    step = steps[min(_steps_taken(request), len(steps) - 1)]
    return Reply([step], _usage(request.index, step, careful), delay=THINKING_SECONDS)


def _apply(patch: str) -> Json:
    envelope = f"*** Begin Patch\n{patch}*** End Patch\n"
    return js(f"text(await tools.apply_patch({json.dumps(envelope)}))")


def _steps_taken(request: Request) -> int:
    this_turn = takewhile(lambda item: item.get("role") != "user", reversed(request.body["input"]))
    return sum(item.get("type", "").endswith("_output") for item in this_turn)


def _usage(earlier_requests: int, step: Json, careful: bool) -> Json:
    """Made-up counts of a usual shape: the context grows, and all but its newest part is cached."""
    context, reasoning = 2500 + 700 * earlier_requests, 120 if careful else 40
    cached = context - 700 if earlier_requests else 0
    return usage(context, cached, 0, reasoning + len(json.dumps(step)) // 4, reasoning)
