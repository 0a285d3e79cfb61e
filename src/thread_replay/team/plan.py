"""Check a roster, and price one run for each worker."""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten

from anyio import to_thread

from thread_replay.agents.registry import AGENTS
from thread_replay.api.team import LEADER, MOST_WORKERS, Role, TeamRequest
from thread_replay.engine.budget import LEAST_LIMIT
from thread_replay.engine.estimates import from_usage
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, refuse_repeats
from thread_replay.planning.thread_tasks import rewind_context
from thread_replay.records.agents import HOST_AGENT
from thread_replay.records.models import ModelChoice
from thread_replay.records.notices import Notice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Baseline, Prompt, Task
from thread_replay.records.usage import Estimate, dollars
from thread_replay.records.wording import counted
from thread_replay.rewind.setup.preparation import add_setup
from thread_replay.storage.files import read_record
from thread_replay.storage.store import Store
from thread_replay.team.ownership import normalised, refuse_overlaps
from thread_replay.team.record import Charter, TeamRecord
from thread_replay.workspace.git.branches import check_new_branch
from thread_replay.workspace.git.checkouts import find_commit, find_repository
from thread_replay.workspace.git.commands import Git

PREFERRED_MODEL, PREFERRED_EFFORT = "gpt-5.4", "high"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


async def plan(request: TeamRequest, planner: Planner) -> Plan:
    charter = await to_thread.run_sync(_charter, request, planner)
    model = await _model(request, planner)
    tasks = await to_thread.run_sync(_tasks, charter, planner, request.network)
    usual = from_usage([], model, planner.price(model), planner.rates)
    estimate = _within_cap(usual, request.cap_usd, len(tasks))
    runs = [RunSpec(kind="worker", task=task.id, label=task.id, model=model, estimate=estimate) for task in tasks]
    goal = _title(charter.goal) if charter.goal else ", ".join(task.id for task in tasks)
    planned = planner.plan("team", f"Team of {len(tasks)} on {model.label}: {goal}", request, tasks, runs)
    planned.open_ended, planned.details = True, charter.model_dump(mode="json")
    planned.briefing.receives = (
        "the briefs and messages, and whatever the workers read in their copies of the repository"
    )
    planned.briefing.summary = list(_summary(charter, model))
    planned.briefing.caveats += await to_thread.run_sync(lambda: list(_caveats(charter, planner)))
    if estimate != usual:
        planned.warn(
            "low_cap",
            f"A middling task costs about {dollars(usual.usd)} on {model.model}, so the cap may end the team early.",
        )
    return planned


def _within_cap(usual: Estimate, cap_usd: float | None, workers: int) -> Estimate:
    """A worker's estimate: the usual one, or less where that mere default would keep part of the team from starting."""
    if cap_usd is None or workers * usual.usd * LEAST_LIMIT <= cap_usd:
        return usual
    return Estimate(
        usd=cap_usd / LEAST_LIMIT / 2 / workers, basis="default", explanation="an equal share of a quarter of the cap"
    )


def _charter(request: TeamRequest, planner: Planner) -> Charter:
    roles, contracts = checked_roles(request.workers), [normalised(path) for path in request.contracts]
    refuse_overlaps({role.name: role.owns for role in roles})
    repo = find_repository(planner.caller, request.repo)
    if request.branch is not None:
        check_new_branch(repo, request.branch)
    verify = (request.verify or "").strip()
    return Charter(
        repo=repo,
        base=find_commit(repo, request.base or "HEAD"),
        goal=request.goal,
        roles=roles,
        contracts=contracts,
        verify=verify if verify not in ("", "none") else None,
        branch=request.branch,
    )


def _tasks(charter: Charter, planner: Planner, network: bool) -> list[Task]:
    baseline = Baseline(commit=charter.base, basis="given")
    common = Task(id="team", title="", repo=charter.repo, baseline=baseline, test=charter.verify)
    add_setup(common, rewind_context(planner), network=network)
    common.preparation.included_stamp = None  # a team lasts, and editing such a file must not end its merges
    if block := next((check for check in common.checks if check.level == "blocked"), None):
        raise Refusal(block.text, block.remedy)
    return [
        common.model_copy(update={"id": role.name, "title": _title(role.brief), "prompts": [Prompt(text=role.brief)]})
        for role in charter.roles
    ]


def checked_roles(roles: list[Role]) -> list[Role]:
    """The roles with their paths tidied, and with each pair of peers declared on both sides."""
    if not 1 <= len(roles) <= MOST_WORKERS:
        cause = f"The team has {counted(len(roles), 'worker')}."
        raise Refusal(cause, f"Give `workers` from 1 to {MOST_WORKERS} entries, each with name, brief and owns.")
    names = [role.name for role in roles]
    refuse_repeats([name.casefold() for name in names], "worker")
    for role in roles:
        if not _NAME.fullmatch(role.name) or role.name.casefold() == LEADER:
            remedy = f"Use up to 40 letters, digits, - and _, and not {LEADER!r}."
            raise Refusal(f"{role.name!r} cannot be a worker's name.", remedy)
        if not role.owns:
            raise Refusal(f"The worker {role.name} owns nothing.", "List its files or folders in `owns`.")
        if unknown := [peer for peer in role.peers if peer not in (*names, LEADER)]:
            raise Refusal(f"{role.name} has the unknown peer {unknown[0]!r}.", f"Choose from: {', '.join(names)}.")

    def peers(role: Role) -> list[str]:
        return [
            each.name for each in roles if each is not role and (each.name in role.peers or role.name in each.peers)
        ]

    return [role.model_copy(update={"owns": list(map(normalised, role.owns)), "peers": peers(role)}) for role in roles]


async def _model(request: TeamRequest, planner: Planner) -> ModelChoice:
    name, _, effort = (request.model or "").strip().lower().partition("@")
    if (agent := name.partition(":")[0]) in AGENTS.keys() - {HOST_AGENT}:
        cause = f"Workers are Codex threads, so they cannot run on {AGENTS[agent].title}."
        raise Refusal(cause, "Choose one of Codex's models.")
    if effort and request.effort and effort != request.effort.lower():
        raise Refusal(f"Two efforts were given: {effort} and {request.effort}.", "Give one.")
    offered = (await planner.agent(HOST_AGENT)).models
    if not name and offered:
        name = max(offered, key=lambda model: (model.name == PREFERRED_MODEL, model.is_default)).name
    efforts = next((model.efforts for model in offered if model.name.lower() == name.lower()), [])
    effort = effort or request.effort or (PREFERRED_EFFORT if PREFERRED_EFFORT in efforts else "")
    return await planner.choose(f"{name}@{effort}" if effort else name)


def _title(text: str) -> str:
    return shorten(text.partition("\n")[0], 72, placeholder="…")


def _summary(charter: Charter, model: ModelChoice) -> Iterator[str]:
    for role in charter.roles:
        peers = f"; may write to {', '.join(role.peers)}" if role.peers else ""
        yield f"{role.name} owns {', '.join(role.owns)}{peers}."
    if charter.contracts:
        yield f"Only the leader may change {', '.join(charter.contracts)}."
    yield f"Workers and their replacements run on {model.model} at {model.effort} effort, from {charter.base[:12]}."
    yield "The cap covers their rework too, but not the leader's own thread."
    yield f"Merges go to a new branch, {charter.branch or 'team/BATCH'}, in {charter.repo}. Your checkout is untouched."


def _caveats(charter: Charter, planner: Planner) -> Iterator[Notice]:
    if not charter.verify:
        yield Notice(code="no_verify", text="There is no `verify` command, so merges are checked only for conflicts.")
    if Git(charter.repo, user_env=planner.caller.env).maybe("status", "--porcelain", "--ignore-submodules"):
        yield Notice(
            code="uncommitted_changes", text="The checkout has uncommitted changes, which the workers will not see."
        )
    yield from _unfinished_teams(charter.repo, planner.store)


def _unfinished_teams(repo: Path, store: Store) -> Iterator[Notice]:
    for batch in [each for each in store.index.batches.values() if each.mode == "team" and each.state != "complete"]:
        folder = store.folder / "batches" / batch.id
        try:
            if read_record(folder / "plan.json", Plan).tasks[0].repo != repo:
                continue
            path = folder / "team.json"
            unmerged = read_record(path, TeamRecord).unmerged if path.exists() else []
        except Refusal as damage:
            yield Notice(code="unreadable_team", text=f"The earlier team {batch.id} cannot be read: {damage.cause}")
            continue
        if unmerged or batch.state == "running":
            work = f", with unmerged work on {', '.join(unmerged)}" if unmerged else ""
            yield Notice(
                code="unfinished_team",
                text=f"The earlier team {batch.id} in this repository is unfinished: it is {batch.state}{work}.",
            )
