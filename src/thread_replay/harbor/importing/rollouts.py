"""What a trial's agent did and what that cost, from its own transcript or else from Harbor's trajectory.

A resumed turn's folder holds the earlier turns again, so each request is counted where it first appears.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from thread_replay.agents.protocol import Activity, Event, Prompted
from thread_replay.agents.readers import READERS
from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read
from thread_replay.agents.transcripts.reader import Reader
from thread_replay.agents.transcripts.threads import Request, Thread, epoch
from thread_replay.engine.prices import PriceBook
from thread_replay.harbor.importing.formats import AgentSettings, Trajectory, TrajectoryStep
from thread_replay.harbor.importing.job_folder import read_file, read_json
from thread_replay.history.pricing import cost_of
from thread_replay.records.agents import IMPORTED
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Spend


@dataclass(frozen=True)
class Rollout:
    spend: Spend
    events: list[Event]

    @property
    def reply(self) -> str | None:
        said = (each.text for each in reversed(self.events) if isinstance(each, Activity) and each.kind == "message")
        return next(said, None)


def read_rollout(agent_folders: Sequence[Path], agent: AgentSettings, prices: PriceBook) -> Rollout:
    """Read a trial's steps and cost. `agent_folders` has one folder for each turn that was begun."""
    if agent.ours:
        return _from_transcripts(agent_folders, READERS[agent.ours], prices)
    paths = [path for folder in agent_folders if (path := folder / "trajectory.json").exists()]
    steps: list[TrajectoryStep] = []
    for path in paths:
        own = read_json(path, Trajectory).steps
        steps += own[len(steps) :] if agent.resume_trajectory and own[: len(steps)] == steps else own
    thread = Thread("", IMPORTED, requests=list(_requests(steps, agent.model_name or "")))
    thread.lacks_requests = len(paths) < len(agent_folders)
    return Rollout(_spend([thread], prices), [event for step in steps for event in _step_events(step)])


def _from_transcripts(agent_folders: Sequence[Path], reader: Reader, prices: PriceBook) -> Rollout:
    found = [{path.relative_to(folder): path for path in folder.glob(reader.on_harbor)} for folder in agent_folders]
    latest = {name: path for files in found for name, path in files.items()}
    problems: list[str] = []
    # The readers also open files that lie beside a transcript, so they get copies.
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in latest.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(read_file(path))
        threads = reader.read([Path(scratch, name) for name in latest], problems, details=True)
    turns = sorted((turn for thread in threads for turn in thread.turns), key=lambda turn: epoch(turn.at))
    events: list[Event] = []
    for turn in turns:
        events += [Prompted(turn.prompt), *(event for action in turn.actions for event in _action_events(action))]
        if turn.reply:
            events.append(Activity("message", turn.reply))
    for thread in threads:
        thread.lacks_requests = thread.lacks_requests or not all(found) or len(turns) < len(agent_folders)
    return Rollout(_spend(threads, prices), events)


def _spend(threads: Sequence[Thread], prices: PriceBook) -> Spend:
    spend = Spend()
    for thread in (each for each in threads if each.requests):
        cost = cost_of(thread, prices)
        spend.reported_usd += cost.usd or 0
        spend.tokens += Tokens.total(cost.tokens.values())
        spend.requests += len(thread.requests)
        spend.unpriced_requests += cost.basis not in ("priced", "reported")  # one is enough to make the sum unknown
    return spend


def _action_events(action: Action) -> Iterator[Event]:
    match action:
        case Command():
            yield Activity("command", action.text)
            yield Activity("output", action.output)
        case Edit():
            yield Activity("edit", action.path)
        case Read():
            yield Activity("read", action.path)
        case _:
            yield Activity("tool", action.name or action.kind)


def _requests(steps: Sequence[TrajectoryStep], model: str) -> Iterator[Request]:
    for step in steps:
        if (counts := step.metrics) and counts.prompt_tokens:
            cached, output = counts.cached_tokens or 0, counts.completion_tokens or 0
            tokens = Tokens.from_inclusive(counts.prompt_tokens, cached, 0, output)
            name = (step.model_name or model).rpartition("/")[2]
            yield Request(name, astuple(tokens), step.timestamp, unfinished=counts.completion_tokens is None)


def _step_events(step: TrajectoryStep) -> Iterator[Event]:
    text = step.message if isinstance(step.message, str) else json.dumps(step.message)
    if text and step.source in ("user", "agent"):
        yield Prompted(text) if step.source == "user" else Activity("message", text)
    for call in step.tool_calls or ():
        yield Activity("tool", f"{call.function_name} {json.dumps(call.arguments)}")
