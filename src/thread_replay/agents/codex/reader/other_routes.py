"""Prompts that leave no user message in a rollout: goals, reviews, and typed answers to the agent's questions."""

import html
import re
from pathlib import Path

import msgspec

from thread_replay.agents.codex.reader.rows import RECORD, Goal, Item, Line, Record
from thread_replay.agents.codex.reader.typed import objective_in, typed_answers
from thread_replay.agents.transcripts.lines import part
from thread_replay.agents.transcripts.wrappers import Said

_GOAL_REMINDER = re.compile(
    r"\s*<(?:codex_internal_context|goal_context).*?<(?:untrusted_)?objective>(.*?)</(?:untrusted_)?objective>",
    re.DOTALL,
)
_TEXT = msgspec.json.Decoder(str)


class OtherRoutes:
    """Give it a rollout's lines in order. Each `in_` method returns words that the person had not yet said."""

    def __init__(self, attachments: Path) -> None:
        self._attachments = attachments
        self._goal: Goal | None = None
        self._review_opened = False
        self._question: Record | None = None
        self._set_by_model = False

    @property
    def has_goal(self) -> bool:
        return self._goal is not None

    def in_goal(self, goal: Goal | None) -> Said | None:
        """Return a goal that the person has just set. Codex repeats a goal often, and the model can set one too."""
        before, self._goal = self._goal, goal
        if goal is None or not goal.objective.strip():
            return None
        if before and _is_same(before, goal):
            return None
        by_model, self._set_by_model = self._set_by_model, False
        return None if by_model else objective_in(goal.objective, self._attachments)

    def end_review(self) -> None:
        self._review_opened = False

    def in_review(self, item: Item) -> str:
        self._review_opened = True
        return (item.target and item.target.instructions) or f"Review {item.user_facing_hint or 'the changes'}."

    def restates(self, prompt: str) -> bool:
        """Whether this user message is the goal or the review that was just recorded, over again."""
        opens_review, self._review_opened = self._review_opened, False
        return opens_review or bool(self._goal and self._goal.objective.strip() == prompt.removeprefix("/goal").strip())

    def in_response_item(self, line: Line) -> Said | None:
        start = bytes(memoryview(line.payload)[:1_000])  # enough to pass over the rest without decoding them
        if not (self._question or b"request_user_input" in start or b"goal" in start):
            return None
        record = part(line.payload, RECORD) or Record()
        if record.type.endswith("_call") and "create_goal" in record.name + record.input:
            self._set_by_model = True
        elif record.name == "request_user_input" and record.type.endswith("_call"):
            self._question = record
        elif self._question and record.call_id == self._question.call_id:
            question, self._question = self._question, None
            words = typed_answers(part(question.arguments, _TEXT) or "{}", record.output_text)
            return Said(words) if words.strip() else None
        elif not self._goal and (objective := _objective(record)):  # some versions record no event for the goal
            return self.in_goal(Goal(objective))
        return None


def _is_same(one: Goal, other: Goal) -> bool:
    set_again = one.created_at and other.created_at and one.created_at != other.created_at
    return one.objective.strip() == other.objective.strip() and not set_again


def _objective(record: Record) -> str | None:
    if record.name == "goal_objective":
        return record.output_text
    reminder = _GOAL_REMINDER.match(record.content[0].text) if record.role == "user" and record.content else None
    return html.unescape(reminder[1].strip()) if reminder else None
