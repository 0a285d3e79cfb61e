"""Read one rollout file into steps, each with its prompts, requests and actions."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from sys import getsizeof

from thread_replay.agents.codex.reader.rows import (
    LINE,
    META,
    PAYLOAD,
    RATE_LIMITS,
    RECORD,
    Content,
    Item,
    Line,
    Meta,
    Payload,
)
from thread_replay.agents.codex.reader.tools import Tools, imported_action
from thread_replay.agents.codex.reader.typed import OtherRoutes, said_in
from thread_replay.agents.transcripts.actions import Action, writes_files
from thread_replay.agents.transcripts.lines import Damage, first_row, moment, part, rows
from thread_replay.agents.transcripts.threads import UNKNOWN_MODEL, AllowanceUse, Counts, Request, Turn, Wait, epoch
from thread_replay.agents.transcripts.wrappers import Said
from thread_replay.records.tokens import STANDARD_TIER

LINE_BYTES, TURN_BYTES = 300, 4_000
_CALL = re.compile(rb'"type": ?"\w+_call"')


@dataclass(eq=False)
class Step:
    """What Codex calls a turn. It has one `Turn` for its prompt, and another for each prompt typed while it ran."""

    id: str | None = None
    ordinal: int = 0
    started_at: float | None = None
    rolled_back: bool = False
    turns: list[Turn] = field(default_factory=list)
    recorded: dict[object, Request] = field(default_factory=dict)
    """From usage records, by response id. Only newer versions write them."""
    counted: list[Request] = field(default_factory=list)
    """From the running token counts, which serve where there are no records."""
    actions: list[Action] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    edited_at: list[str | None] = field(default_factory=list)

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
    records_tier: bool = False


def meta_of(path: Path) -> Meta | None:
    """Return the first session_meta, which names the thread. Later ones are copies of a parent's."""
    first = first_row(path, LINE, lambda line: line.type == "session_meta")
    meta = part(first.payload, META) if first else None
    if meta and first:
        meta.timestamp = meta.timestamp or first.timestamp or ""
    return meta


def read_rollout(path: Path, problems: list[str], *, details: bool) -> Rollout | None:
    """Read one file, and add what could not be read to `problems`. Returns None if it names no thread."""
    meta = meta_of(path)
    if meta is None:
        damage = Damage()
        next(rows(path, LINE, damage), None)  # to say why, if it cannot be opened
        damage.add(path, "it names no thread", hides_usage=True)
        problems += damage.problems
        return None
    home = next((each.parent for each in path.parents if each.name in ("sessions", "archived_sessions")), path.parent)
    reader = _Reader(Rollout(meta, [Step()], Damage()), home / "attachments", details)
    for line in rows(path, LINE, reader.rollout.damage):
        reader.take(line)
    reader.finish()
    if reader.bad_usage:
        reader.rollout.damage.add(path, f"skipped {reader.bad_usage} unreadable usage record(s)", hides_usage=True)
    problems += reader.rollout.damage.problems
    return reader.rollout


class _Reader:
    def __init__(self, rollout: Rollout, attachments: Path, details: bool) -> None:
        self.rollout, self.attachments, self.details = rollout, attachments, details
        self.bad_usage = 0
        self._model, self._cwd = UNKNOWN_MODEL, rollout.meta.cwd or ""
        self._tier = STANDARD_TIER
        self._effort: str | None = None
        self._total: object = None
        self._tools = Tools()
        self._latest: str | None = None
        self._is_working = True
        """False from a step's start until its first message or call. A request before those compacts the thread."""
        self._was_woken = False
        """A hook or a subagent began this step with a message, so it goes on with the turn before."""
        self._others = OtherRoutes(attachments)
        self._waiting: Turn | None = None
        """A goal or a review is recorded before the step that works on it has begun."""

    @property
    def step(self) -> Step:
        return self.rollout.steps[-1]

    def take(self, line: Line) -> None:
        if line.type == "response_item":
            payload_bytes = memoryview(line.payload)
            if said := self._others.in_response_item(line):
                self._add(self._turn(said, moment(line.timestamp)), line)
            elif _CALL.search(payload_bytes, 0, 200):
                self._is_working = True
                if writes_files(bytes(payload_bytes)):
                    self.step.edited_at.append(line.timestamp)
        elif line.type == "compacted":
            if self.details and (turn := self._current_turn()):
                turn.compaction = (part(line.payload, PAYLOAD) or Payload()).message
        elif line.type not in ("session_meta", "world_state"):
            if payload := part(line.payload, PAYLOAD):
                self._take(line, payload)
            elif line.type == "token_usage_record" or b'"token_count"' in bytes(line.payload)[:40]:
                self.bad_usage += 1
        if self.details and line.type in ("response_item", "event_msg") and (record := part(line.payload, RECORD)):
            self._tools.take(record, moment(line.timestamp), self._cwd)
        self.rollout.damage.held += LINE_BYTES
        self._latest = line.timestamp

    def finish(self) -> None:
        self._add_waiting()
        self._end_step()

    def _end_step(self) -> None:
        if not self.details:
            return
        tools, self._tools = self._tools, Tools()
        self.step.actions += tools.actions(self._cwd)
        self.step.waits += tools.calls.waits
        embedded = tools.images
        if len(embedded) == sum(len(turn.images) for turn in self.step.turns):
            for turn in self.step.turns:
                turn.images = [embedded.pop(0) for _ in turn.images]

    def _take(self, line: Line, payload: Payload) -> None:
        if payload.type in ("task_started", "turn_started"):
            self._begin(Step(payload.turn_id, line.ordinal or 0, payload.started_at))
            self._is_working, self._was_woken = self._waiting is not None, False
            self.step.waits.append((epoch(moment(self._latest)), epoch(moment(line.timestamp))))
        elif payload.type in ("task_complete", "turn_complete"):
            if payload.last_agent_message and (turn := self._current_turn()):
                turn.was_cut_short = False  # though a subagent may go on working
        elif payload.type == "turn_aborted":
            for turn in self.step.turns[-1:]:
                turn.was_cut_short = True
        elif line.type == "turn_context":
            self._model, self._cwd = payload.model or self._model, payload.cwd or self._cwd
            self._effort = payload.effort
            if payload.service_tier:
                self._set_tier(payload.service_tier)
        elif payload.thread_settings:
            self._set_tier(payload.thread_settings.service_tier)
        elif line.type == "token_usage_record" and payload.usage:
            tier = _tier(payload.service_tier) if payload.service_tier else self._tier
            request = self._request(payload.model or self._model, payload.usage.counts(), line, tier)
            self.step.recorded[payload.response_id or len(self.step.recorded)] = request
        elif payload.info and payload.info.total_token_usage != self._total:  # the same count is often repeated
            self._total = payload.info.total_token_usage
            if any(counts := payload.info.last_token_usage.counts()):
                self.step.counted.append(self._request(self._model, counts, line, self._tier))
                self._note_allowance(payload)
        elif payload.type == "thread_rolled_back" and payload.num_turns:
            standing = [step for step in self.rollout.steps if step.turns and not step.rolled_back]
            for step in standing[-payload.num_turns :]:
                step.rolled_back = True
        elif payload.type.startswith("thread_goal_"):
            if said := self._others.in_goal(payload.goal):
                self._add_waiting()
                self._waiting = self._turn(said, moment(line.timestamp))
        elif payload.type != "item_started":
            self._converse(line, payload.item or _as_item(payload))

    def _request(self, model: str, counts: Counts, line: Line, tier: str) -> Request:
        return Request(model, counts, line.timestamp, tier, effort=self._effort, between_turns=not self._is_working)

    def _note_allowance(self, payload: Payload) -> None:
        limits, turn = part(payload.rate_limits, RATE_LIMITS), self._current_turn()
        if limits and turn and (window := limits.longest):
            first = turn.allowance.first_percent if turn.allowance else window.used_percent
            turn.allowance = AllowanceUse(
                limits.plan_type, window.window_minutes, window.resets_at, first, window.used_percent
            )

    def _current_turn(self) -> Turn | None:
        steps = reversed(self.rollout.steps)
        return next((step.turns[-1] for step in steps if step.turns and not step.rolled_back), None)

    def _set_tier(self, recorded: str | None) -> None:
        self._tier, self.rollout.records_tier = _tier(recorded), True

    def _begin(self, step: Step) -> None:
        self._end_step()
        self.rollout.steps.append(step)

    def _converse(self, line: Line, item: Item) -> None:
        """Take in an item of the conversation: a prompt, a reply, the start of a review, or a file change."""
        if item.type in ("entered_review_mode", "EnteredReviewMode"):
            self._is_working = True
            self._add_waiting()
            self._waiting = Turn(self._others.in_review(item), moment(line.timestamp))
        if item.type in ("FileChange", "patch_apply_end"):
            self.step.edited_at.append(line.timestamp)
        if item.type not in ("user_message", "UserMessage", "agent_message", "AgentMessage"):
            return
        self._is_working = True
        text = "\n".join(content.text for content in item.content if content.text)
        at = moment(line.timestamp)
        if self.step.imported and self.step.started_at:  # its lines carry the time of the import
            at = datetime.fromtimestamp(self.step.started_at, UTC)
        if item.type.lower().startswith("user"):
            self._prompt(text, item, at, line)
        elif self.step.imported and text.startswith(("[external_agent_", "<EXTERNAL SESSION")):
            self.step.actions += filter(None, [imported_action(text, self._cwd, at)])
        else:
            self._reply(text, at)

    def _prompt(self, text: str, item: Item, at: datetime | None, line: Line) -> None:
        images = [each.image_url or each.path for each in item.content if "image" in each.type.lower()]
        said = said_in(text, images, self.attachments)
        if any("audio" in each.type.lower() for each in item.content):
            said.supplied["a recording"] = ""
        if said.words.strip() or images:
            if self._others.restates(said.words):
                self._waiting = None
            turn = self._turn(said, at)
            turn.images = images if self.details else [str(hash(image)) for image in images]
            self._add(turn, line)
        else:
            self._was_woken = True

    def _reply(self, text: str, at: datetime | None) -> None:
        self._add_waiting()
        self._others.end_review()
        # Codex begins further steps by itself until a goal is met. They belong to the turn before.
        steps = reversed(self.rollout.steps) if self._others.has_goal or self._was_woken else [self.step]
        if turn := next((step.turns[-1] for step in steps if step.turns and not step.rolled_back), None):
            self.rollout.damage.held += getsizeof(text) - getsizeof(turn.reply)
            turn.reply, turn.ended_at = text, None if self.step.imported else at
            turn.was_cut_short = None

    def _turn(self, said: Said, at: datetime | None) -> Turn:
        turn = Turn(said.words, at)
        turn.note_supplied(said.supplied if self.details else {})
        self.rollout.damage.held += TURN_BYTES + getsizeof(said.words)
        return turn

    def _add(self, turn: Turn, line: Line) -> None:
        self._add_waiting()
        last = self.step.turns[-1] if self.step.turns else None
        if last and not last.reply and (last.prompt, last.images) == (turn.prompt, turn.images):
            return  # a review's prompt is written twice
        if self.step.id is None and last:  # the oldest rollouts do not mark where turns start
            self._begin(Step(ordinal=line.ordinal or 0))
        for request in (*self.step.recorded.values(), *self.step.counted):
            if request.between_turns:  # this prompt set the compaction off, and is written only after it
                request.between_turns, request.counts_at = False, line.timestamp
        self.step.turns.append(turn)

    def _add_waiting(self) -> None:
        self.step.turns += filter(None, [self._waiting])
        self._waiting = None


def _tier(recorded: str | None) -> str:
    return STANDARD_TIER if recorded in (None, "", "default", "auto") else str(recorded).lower()


def _as_item(payload: Payload) -> Item:
    """Convert a legacy event to an item of the paginated format."""
    images = [Content("image", image_url=each) for each in [*(payload.images or []), *(payload.local_images or [])]]
    return Item(payload.type, [Content(text=payload.message), *images], payload.target, payload.user_facing_hint)
