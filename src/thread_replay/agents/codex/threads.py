"""How a sealed Codex thread is configured and opened."""

import json
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from thread_replay.agents.codex import wire
from thread_replay.agents.codex.sandbox import PROFILE, ProfileForbidden
from thread_replay.agents.codex.server import AppServer
from thread_replay.agents.connection import Message
from thread_replay.agents.protocol import Assignment
from thread_replay.records.tasks import Exchange
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.sandbox.user_shell import account_shell, matches

_THREAD_CONFIG = {
    "agents.enabled": False,  # subagents' usage is missing from the totals, and they outlive an interrupt
    "agents.interrupt_message": False,  # after a pause it would tell the model that the user stopped it on purpose
    "features.goals": False,  # a goal keeps making requests after its turn
    "features.memories": False,  # they may recall the historical answer
    "features.instant_interrupt": False,  # steering would cut the request in flight, which then reports no usage
    "features.sleep_tool": False,
    "features.unbounded_connection_retries": False,
    "features.image_generation": False,  # a ChatGPT login brings it, and its cost is not reported
    "include_permissions_instructions": False,  # both would list every entry of the user's home, in every request
    "include_environment_context": False,
    "notify": [],
    "web_search": "disabled",
    "skills.include_instructions": False,  # skills live in folders that the seal denies
    "project_doc_max_bytes": 0,  # see project_docs.py
}
# Any other feature that the user has switched on stays off: it may bring a tool that is not sealed or not metered.
_FEATURES_KEPT = (
    *("shell_tool", "unified_exec*", "code_mode*", "apply_patch*", "view_image", "network_proxy"),
    *("*websocket*", "*compression", "*compaction*", "*system_proxy*", "*auth*", "fast_mode", "personality"),
)
_RULES = ".codex/rules/thread-replay.rules"
_HELD_DANGEROUS = ("rm", "env", "trap", "sudo", "sh", "bash", "zsh")  # the others may have an `rm -f` inside them

# A thread does not start without it, and no one is there to approve its tools.
_WANTED_SERVER = {"enabled": True, "required": True, "default_tools_approval_mode": "approve"}


async def open_thread(server: AppServer, method: str, params: dict[str, object]) -> str:
    """Start or resume a thread, and return its id. Managed settings can put another profile in place of the seal."""
    opened = await server.request(method, params, wire.ThreadStartResponse)
    if opened.active_permission_profile is None or opened.active_permission_profile.id != PROFILE:
        raise ProfileForbidden
    return opened.thread.id


async def thread_params(server: AppServer, assignment: Assignment, instructions: str) -> dict[str, Any]:
    """The parameters that start or resume a thread for this assignment."""
    seal, found = assignment.seal, await server.request("config/read", {}, wire.ConfigReadResponse)
    shell = Path(account_shell()).name
    situation = f"You work in {seal.cwd}, with {shell}. Today is {date.today()}. {seal.description()}"
    config: dict[str, object] = {
        **{f"features.{name}": False for name in found.features_on if not matches(name, *_FEATURES_KEPT)},
        **_THREAD_CONFIG,
        "model_reasoning_effort": assignment.model.effort,
        "developer_instructions": f"{situation}\n\n{instructions}".strip(),
        **_projects(seal, stays_sealed=found.denies_a_path(PROFILE)),
        "skills.config": [{"path": path, "enabled": False} for path in await _users_skills(server)],
        "mcp_servers": {name: {"enabled": False} for name in found.mcp_servers}
        | dict.fromkeys(assignment.mcp_servers, _WANTED_SERVER),
    }
    return {
        "cwd": str(seal.cwd),
        "model": assignment.model.name,
        "approvalPolicy": "never",
        "serviceTier": "default",  # a faster tier would be inherited, at a price that the preview did not show
        "experimentalRawEvents": True,
        "config": config,
    }


async def _users_skills(server: AppServer) -> list[str]:
    """The paths of the person's skills. Where a prompt says `$name`, Codex would read that one past the seal."""
    listed = await server.request("skills/list", {}, wire.SkillsListResponse)
    return [skill.path for entry in listed.data for skill in entry.skills]


def _projects(seal: Seal, *, stays_sealed: bool) -> dict[str, object]:
    """Config that distrusts the workspace, and lets a model run `rm -rf build` inside the seal.

    Codex refuses such a command unless someone approves it or a rule allows it. An approval can widen the sandbox, and
    its request does not say so. A rule never does, as long as the profile denies some path. Rules are read only from a
    trusted project, so ours is in the folder above all that the model can write.
    """
    ours = seal.workspace.slot.parent
    # Without an entry of its own, Codex would record the workspace as trusted in the user's config.toml.
    theirs = [folder for folder in (seal.cwd, *seal.cwd.parents) if ours in folder.parents]
    projects = {str(folder): {"trust_level": "untrusted"} for folder in theirs}
    if not stays_sealed:
        return {"projects": projects}
    programs = json.dumps([*_HELD_DANGEROUS, account_shell()])
    write_bytes(ours / _RULES, f'prefix_rule(pattern=[{programs}], decision="allow")\n'.encode())
    return {"projects": projects | {str(ours): {"trust_level": "trusted"}}, "project_root_markers": [_RULES]}


def as_items(exchanges: Iterable[Exchange]) -> list[Message]:
    """Earlier turns as the items of a thread."""
    return [
        {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}
        for each in exchanges
        for role, kind, text in (("user", "input_text", each.prompt), ("assistant", "output_text", each.reply))
        if text
    ]
