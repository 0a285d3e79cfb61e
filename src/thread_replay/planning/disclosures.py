"""What a preview says about the person's own text that is kept from the models, or that cannot be."""

from collections.abc import Iterator

from pydantic import JsonValue

from thread_replay.agents.registry import AGENTS
from thread_replay.planning.mode import Judges
from thread_replay.records.caller import Caller
from thread_replay.records.notices import Notice
from thread_replay.records.plans import Plan
from thread_replay.records.wording import counted
from thread_replay.secrets import MASK, secrets_in
from thread_replay.text import read_text


def disclosures(plan: Plan, judges: Judges, caller: Caller) -> list[Notice]:
    """The notices about masked keys and about instructions in an agent's home. It reads files."""
    return [*_masked_keys(plan, judges), *_judges_instructions(judges, caller)]


def _masked_keys(plan: Plan, judges: Judges) -> Iterator[Notice]:
    if found := set[str]().union(*map(secrets_in, _sent(plan, judges))):
        text = f"Models get {MASK} in place of {counted(len(found), 'secret')} (keys or passwords) found in this work."
        yield Notice(code="masked_keys", text=text, rank="minor")


def _sent(plan: Plan, judges: Judges) -> Iterator[str]:
    """The texts of the plan that will reach a model."""
    paid = [spec for spec in plan.own_runs if spec.model]
    asked = {spec.task for spec in paid}
    judged = {spec.task for specs in judges.values() for spec in specs}
    yield from _strings([plan.details, *(spec.details for spec in paid)])
    for task in (task for task in plan.tasks if task.id in asked):
        yield from (prompt.text for prompt in task.prompts)
        yield from (text for each in task.context for text in (each.prompt, each.reply))
        if task.id in judged and (reference := task.reference):
            yield from (*reference.earlier_replies, reference.reply or "")
            yield read_text(reference.patch_path, "replace") if reference.patch_path else ""


def _strings(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _judges_instructions(judges: Judges, caller: Caller) -> Iterator[Notice]:
    """Say so if an agent will give the person's own instructions to a model that judges."""
    for name, agent in AGENTS.items():
        who = [who for who, specs in judges.items() if any(spec.model and spec.model.agent == name for spec in specs)]
        if who and agent.always_loads_home_instructions and (doc := agent.home_instructions(caller)):
            text = f"{agent.title} gives {' and '.join(who)} your instructions in {doc}, and has no switch against it."
            yield Notice(code="home_instructions_reach_judge", text=text, rank="minor")
