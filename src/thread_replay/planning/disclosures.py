"""What a preview says about the person's own text that is kept from the models, or that cannot be."""

from collections.abc import Iterator

from pydantic import JsonValue

from thread_replay.agents.registry import AGENTS
from thread_replay.planning.planner import counted
from thread_replay.records.caller import Caller
from thread_replay.records.notices import Notice
from thread_replay.records.plans import Plan
from thread_replay.secrets import MASK, secrets_in
from thread_replay.text import read_text


def disclosures(plan: Plan, caller: Caller) -> list[Notice]:
    """The notices about masked keys and about instructions in an agent's home. It reads files."""
    return [*_masked_keys(plan), *_judges_instructions(plan, caller)]


def _masked_keys(plan: Plan) -> Iterator[Notice]:
    if found := set[str]().union(*map(secrets_in, _sent(plan))):
        text = f"Models get {MASK} in place of {counted(len(found), 'secret')} (keys or passwords) found in this work."
        yield Notice(code="masked_keys", text=text, rank="minor")


def _sent(plan: Plan) -> Iterator[str]:
    """The texts of the plan that will reach a model."""
    paid = [spec for spec in plan.own_runs if spec.model]
    asked = {spec.task for spec in paid}
    judged = {spec.task for spec in paid if spec.role == "review" or spec.simulator or plan.mode == "review"}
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


def _judges_instructions(plan: Plan, caller: Caller) -> Iterator[Notice]:
    """Say so if an agent will give the person's own instructions to a reviewer or a simulated user."""
    specs = plan.own_runs
    reviewers = [spec.model for spec in specs if spec.model and (spec.role == "review" or plan.mode == "review")]
    simulators = [spec.simulator.model for spec in specs if spec.simulator]
    for name, agent in AGENTS.items():
        judges = {"the reviewer": reviewers, "the simulated user": simulators}
        who = [who for who, models in judges.items() if any(model.agent == name for model in models)]
        if who and agent.always_loads_home_instructions and (doc := agent.home_instructions(caller)):
            text = f"{agent.title} gives {' and '.join(who)} your instructions in {doc}, and has no switch against it."
            yield Notice(code="home_instructions_reach_judge", text=text, rank="minor")
