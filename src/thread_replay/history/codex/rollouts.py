"""One rollout file, as the steps that it holds."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from thread_replay.history.actions import Action
from thread_replay.history.codex import tools
from thread_replay.history.codex.rows import LINE, META, PAYLOAD, Content, Item, Line, Meta, Payload
from thread_replay.history.lines import Damage, moment, part, rows
from thread_replay.history.threads import UNKNOWN_MODEL, Request, Turn

_IDE_REQUEST = "## My request for Codex:"


@dataclass(eq=False)
class Step:
    """What happened under one turn id. A prompt typed mid-turn adds a second turn to it."""

    id: str | None = None
    ordinal: int = 0
    started_at: float | None = None
    rolled_back: bool = False
    turns: list[Turn] = field(default_factory=list)
    recorded: dict[object, Request] = field(default_factory=dict)
    counted: list[Request] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)

    @property
    def imported(self) -> bool:
        return (self.id or "").startswith("external-import")

    @property
    def requests(self) -> list[Request]:
        return list(self.recorded.values()) or self.counted


@dataclass
class Rollout:
    meta: Meta
    steps: list[Step]
    damage: Damage


def meta_of(path: Path, damage: Damage) -> Meta | None:
    """Only the first session_meta names the thread: later ones are copies of a parent's."""
    first = next((line for line in rows(path, LINE, damage) if line.type == "session_meta"), None)
    meta = part(first.payload, META) if first else None
    if meta and first:
        meta.timestamp = meta.timestamp or first.timestamp or ""
    return meta


def read_rollout(path: Path, problems: list[str], *, details: bool) -> Rollout | None:
    damage = Damage()
    meta = meta_of(path, damage)
    if meta is None:
        damage.add(path, "it names no thread", hides_usage=True)
        problems += damage.problems
        return None
    reader = _Reader(Rollout(meta, [Step()], Damage()), details)
    for line in rows(path, LINE, reader.rollout.damage):
        reader.take(line)
    reader.end_step()
    if reader.bad_usage:
        reader.rollout.damage.add(path, f"skipped {reader.bad_usage} unreadable usage record(s)", hides_usage=True)
    problems += reader.rollout.damage.problems
    return reader.rollout


class _Reader:
    def __init__(self, rollout: Rollout, details: bool) -> None:
        self.rollout, self.details = rollout, details
        self.bad_usage = 0
        self._model, self._cwd = UNKNOWN_MODEL, rollout.meta.cwd or ""
        self._total: object = None
        self._lines: list[Line] = []

    @property
    def step(self) -> Step:
        return self.rollout.steps[-1]

    def take(self, line: Line) -> None:
        if line.type not in ("response_item", "session_meta", "compacted", "world_state"):
            if payload := part(line.payload, PAYLOAD):
                self._take(line, payload)
            elif line.type == "token_usage_record" or b'"token_count"' in bytes(line.payload)[:40]:
                self.bad_usage += 1
        if self.details and line.type in ("response_item", "event_msg"):
            self._lines.append(line)

    def end_step(self) -> None:
        records, self._lines = tools.decoded(self._lines), []
        self.step.actions += tools.actions_in(records, self._cwd)
        embedded = tools.images_in(records)
        if len(embedded) == sum(len(turn.images) for turn in self.step.turns):
            for turn in self.step.turns:
                turn.images = [embedded.pop(0) for _ in turn.images]

    def _take(self, line: Line, payload: Payload) -> None:
        if payload.type in ("task_started", "turn_started"):
            self._begin(Step(payload.turn_id, line.ordinal or 0, payload.started_at))
        elif line.type == "turn_context":
            self._model, self._cwd = payload.model or self._model, payload.cwd or self._cwd
        elif line.type == "token_usage_record" and payload.usage:
            request = Request(payload.model or self._model, payload.usage.tokens(), moment(line.timestamp))
            self.step.recorded[payload.response_id or len(self.step.recorded)] = request
        elif payload.info and payload.info.total_token_usage != self._total:  # the same count is often repeated
            self._total = payload.info.total_token_usage
            if tokens := payload.info.last_token_usage.tokens():
                self.step.counted.append(Request(self._model, tokens, moment(line.timestamp)))
        elif payload.type == "thread_rolled_back" and payload.num_turns:
            standing = [step for step in self.rollout.steps if step.turns and not step.rolled_back]
            for step in standing[-payload.num_turns :]:
                step.rolled_back = True
        else:
            self._converse(line, payload.item or _as_item(payload))

    def _begin(self, step: Step) -> None:
        self.end_step()
        self.rollout.steps.append(step)

    def _converse(self, line: Line, item: Item) -> None:
        if item.type not in ("user_message", "UserMessage", "agent_message", "AgentMessage"):
            return
        text = "\n".join(content.text for content in item.content if content.text)
        at = moment(line.timestamp)
        if self.step.imported and self.step.started_at:  # its lines carry the time of the import
            at = datetime.fromtimestamp(self.step.started_at, UTC)
        if item.type.lower().startswith("user"):
            self._prompt(Turn(text.partition(_IDE_REQUEST)[2].strip() or text, at), item, line)
        elif self.step.imported and text.startswith(("[external_agent_", "<EXTERNAL SESSION")):
            self.step.actions += filter(None, [tools.imported_action(text, self._cwd, at)])
        elif self.step.turns:
            self.step.turns[-1].reply = text
            self.step.turns[-1].ended_at = None if self.step.imported else at

    def _prompt(self, turn: Turn, item: Item, line: Line) -> None:
        turn.images = [each.image_url or each.path for each in item.content if "image" in each.type.lower()]
        if turn.prompt.strip() or turn.images:
            if self.step.id is None and self.step.turns:  # the oldest rollouts do not mark where turns start
                self._begin(Step(ordinal=line.ordinal or 0))
            self.step.turns.append(turn)


def _as_item(payload: Payload) -> Item:
    """A legacy event in the paginated format."""
    images = [Content("image", image_url=each) for each in [*(payload.images or []), *(payload.local_images or [])]]
    return Item(payload.type, [Content(text=payload.message), *images])
