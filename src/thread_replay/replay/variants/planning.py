"""Resolve the variants that a request names, and say in the preview what they send."""

import shutil
from collections.abc import Iterator

from anyio import to_thread

from thread_replay.agents.project_docs import INSTRUCTION_FILES
from thread_replay.agents.protocol import McpServers
from thread_replay.agents.registry import AGENTS
from thread_replay.api.previews import ReplayRequest
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.records.agents import AgentName
from thread_replay.records.base import digest
from thread_replay.records.caller import Caller
from thread_replay.records.models import Contender
from thread_replay.records.notices import Notice
from thread_replay.records.plans import Plan
from thread_replay.records.tasks import Task
from thread_replay.records.variants import Variant
from thread_replay.records.wording import counted
from thread_replay.replay.variants.files import read_variant, way_down, with_current_docs
from thread_replay.workspace.git.commands import Git


async def choose_contenders(request: ReplayRequest, earlier: dict[str, Variant], planner: Planner) -> list[Contender]:
    """Validate each `MODEL[+VARIANT]`."""
    if not request.models and request.extend is None:
        raise Refusal("No models were given.", "Name at least one in `models`.")
    refuse_repeats([name.lower() for name in request.variants], "variant")
    names = {name.lower(): name for name in (*request.variants, *earlier)}
    contenders = []
    for typed in request.models:
        model, plus, name = typed.partition("+")
        if plus and name.strip().lower() not in names:
            known = f", or choose from: {', '.join(names.values())}" if names else ""
            raise Refusal(f"Unknown variant {name!r}.", f"Define it in `variants`{known}.")
        contenders.append(Contender(model=await planner.choose(model), variant=names.get(name.strip().lower())))
    refuse_repeats([each.label for each in contenders], "model")
    return contenders


async def resolve_variants(
    request: ReplayRequest, earlier: dict[str, Variant], tasks: list[Task], planner: Planner
) -> dict[str, Variant]:
    """Read the variants that a request defines. An earlier batch's keep their files as they were then."""

    def resolve() -> dict[str, Variant]:
        variants = {name: with_current_docs(variant, tasks, planner) for name, variant in earlier.items()}
        for typed, definition in request.variants.items():
            name = next((name for name in earlier if name.lower() == typed.lower()), typed)
            variant = with_current_docs(read_variant(definition, planner), tasks, planner)
            if variants.setdefault(name, variant) != variant:
                cause = f"The batch has a variant {name} already, with other files or servers."
                raise Refusal(cause, "Give the new one another name, or leave it out of `variants` to use the old one.")
        return variants

    return await to_thread.run_sync(resolve)


def servers_of(variant: Variant, agent: AgentName, task: Task, caller: Caller) -> McpServers:
    """Look up a variant's MCP servers. They run outside the seal, so only the user's own config may define them."""
    configured = AGENTS[agent].mcp_servers(caller, task.repo) if variant.mcp_servers else {}
    for name in variant.mcp_servers:
        if name not in configured:
            others = f", or choose from: {', '.join(configured)}" if configured else ""
            cause = f"The config of {AGENTS[agent].title} has no MCP server {name!r}."
            raise Refusal(cause, f"Add it with `{agent} mcp add`{others}.")
        command, own = str(configured[name].get("command") or ""), configured[name].get("env")
        path = str(own["PATH"]) if isinstance(own, dict) and "PATH" in own else caller.env.get("PATH", "")
        if command and not command.startswith(".") and not shutil.which(command, path=path):
            raise Refusal(f"The command of the MCP server {name}, {command}, was not found.", "Install or correct it.")
    return {name: configured[name] for name in variant.mcp_servers}


def describe_variants(plan: Plan, variants: dict[str, Variant], caller: Caller) -> None:
    """Put the variants that are used into the plan, and say in its preview what they send. It blocks."""
    used = {spec.variant for spec in plan.work}
    plan.variants = {name: variant for name, variant in variants.items() if name in used}
    for name in sorted(variants.keys() - used):
        plan.warn("unused_variant", f"No model uses the variant {name}. To run it, add MODEL+{name}.")
    tasks = {task.id: task for task in plan.tasks}
    sent = {(s.variant, s.model.agent, tasks[s.task].repo): s for s in plan.own_runs if s.model and s.variant}
    for (name, agent, repo), spec in sent.items():
        for server, definition in servers_of(variants[name], agent, tasks[spec.task], caller).items():
            plan.sources[f"the MCP server {server} of {agent} in {repo}"] = digest(definition)
    for name in dict.fromkeys(name for name, _, _ in sent):
        plan.briefing.caveats[:0] = _caveats(name, variants[name], plan.tasks)  # first, as the gravest
    if any(variants[name].files for name, _, _ in sent):
        plan.briefing.receives += "; a run of a variant also gets that variant's files"
    plan.briefing.caveats += [*_skills_seen_earlier(plan), *_home_instructions(plan, caller)]


def _caveats(name: str, variant: Variant, tasks: list[Task]) -> Iterator[Notice]:
    for server in variant.mcp_servers:
        yield Notice(
            code="unsealed_server",
            text=f"The MCP server {server} runs outside the seal, with your access, and could reach the answer. "
            "The model calls its tools without asking you.",
        )
    if variant.files and any(task.reference for task in tasks):
        yield Notice(
            code="newer_variant_files",
            text=f"The files of {name} may be newer than this work. If they tell how it was done, they favour {name}.",
        )
    if variant.instructions != "baseline":
        docs = {task.id: {str(f / doc) for f in way_down(task) for doc in INSTRUCTION_FILES} for task in tasks}
        if edited := sum(bool(task.reference and docs[task.id] & set(task.reference.files)) for task in tasks):
            yield Notice(
                code="edited_instructions",
                text=f"{counted(edited, 'task')} edited an instruction file, which {name} takes out of the workspace.",
            )
        if variant.instructions == "none" and not any(_starts_with(task, docs[task.id]) for task in tasks):
            yield Notice(
                code="no_instructions_to_remove",
                text=f'No task starts with an AGENTS.md or CLAUDE.md, so {name} takes none away. "current" gives '
                "today's.",
            )


def _skills_seen_earlier(plan: Plan) -> Iterator[Notice]:
    """Warn of a skill in the repository that earlier runs could read, since only new runs have it taken out."""
    inherited = set(plan.inherited)
    earlier = [spec for spec in plan.work if spec.id in inherited]
    hidden = {skill.folder for spec in earlier if spec.variant for skill in plan.variants[spec.variant].skills}
    folders = {skill.folder for variant in plan.variants.values() for skill in variant.skills}
    tasks = [task for task in plan.tasks if any(spec.task == task.id for spec in earlier)] if folders else []
    for folder in sorted(folders - hidden):
        if count := sum(
            _starts_with(task, {str(folder.relative_to(task.repo) / "SKILL.md")})
            for task in tasks
            if task.repo and task.repo in folder.parents
        ):
            yield Notice(
                code="skill_seen_earlier",
                text=f"The skill {folder.name} is in the baseline of {counted(count, 'task')}, so the earlier runs "
                "could read it too. For sides without it, preview a new batch.",
            )


def _starts_with(task: Task, paths: set[str]) -> bool:
    """Whether the task's baseline has any of these paths."""
    if not (task.repo and task.baseline and task.baseline.commit):
        return False
    tracked = Git(task.repo).maybe("ls-tree", "--name-only", task.baseline.commit, "--", *paths)
    return bool(tracked or paths & set(task.baseline.restored_files))


def _home_instructions(plan: Plan, caller: Caller) -> Iterator[Notice]:
    """Say which contenders get the person's own instructions. One agent cannot leave them out, and another must."""
    agents = [agent for name, agent in AGENTS.items() if any(s.model and s.model.agent == name for s in plan.work)]
    without = " and ".join(agent.title for agent in agents if not agent.always_loads_home_instructions)
    for agent in agents:
        if not (doc := agent.home_instructions(caller)):
            continue
        if not agent.always_loads_home_instructions:
            text = f"Your instructions in {doc} reach no model, unless a variant names that file."
            yield Notice(code="home_instructions_unused", text=text)
            continue
        plan.sources[f"the instructions in {doc}"] = digest(doc.read_bytes().hex())
        if without:
            text = f"{agent.title} models also get your instructions in {doc}, and {without} models do not."
            yield Notice(code="home_instructions_uneven", text=text)
        elif plan.variants:
            text = f"{agent.title} gives every side your instructions in {doc}, whatever its variant."
            yield Notice(code="home_instructions_everywhere", text=text)
