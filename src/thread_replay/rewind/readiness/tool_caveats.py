"""Caveats for what a thread used and its replay will lack: skills, servers, the network, other repositories."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from thread_replay.agents.transcripts.actions import Action, Read, Use
from thread_replay.agents.transcripts.threads import Thread
from thread_replay.records.tasks import Check
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.readiness.checks import caveat, caveat_on

_SAY_IT = "Put what it gave the agent into the override `prompts`, or choose another thread."
_SKILL_COMMAND = "Base directory for this skill"


def tool_caveats(
    thread: Thread, events: FileEvents, *, network: bool, supplied: Sequence[Action] = ()
) -> Iterator[Check]:
    """`supplied` are the actions whose outcomes the replay is given."""
    uses = [action for action in thread.actions if isinstance(action, Use) and action not in supplied]
    if skills := {use.name for use in uses if use.kind == "skill"}:
        yield caveat_on("used_skills", "It used skills that the replay may lack", skills, _SAY_IT)
    if sent := {turn.prompt.partition(" ")[0] for turn in thread.turns if turn.sent.startswith(_SKILL_COMMAND)}:
        topic = "The replay gets the instructions of these skills, but may lack their other files"
        yield caveat_on("skill_files", topic, sent, _SAY_IT, "minor")
    if servers := {use.name for use in uses if use.kind == "mcp"}:
        yield caveat_on("used_mcp", "It used MCP servers that the replay lacks", servers, _SAY_IT)
    if any(use.kind == "web" for use in uses):
        remedy = _SAY_IT if network else f"Set `network`, so that the agent's commands can fetch pages. {_SAY_IT}"
        yield caveat("used_web", "It used web search or fetched web pages, with tools that the replay lacks.", remedy)
    shells = [shell for shell in events.shells if shell.command not in supplied]
    if not network and (programs := {name for shell in shells for name in shell.effects.online}):
        topic = "It ran commands that need the network, which is off"
        yield caveat_on(
            "needs_network", topic, programs, "Set `network`, or install what is needed with a setup command."
        )
    if any(use.kind == "question" for use in uses):
        yield caveat(
            "answered_questions",
            "The person answered the agent's questions mid-turn; nobody will in the replay.",
            _SAY_IT,
        )
    if extras := {use.name for use in uses if use.kind == "supplied"}:
        yield caveat_on(
            "supplied_more", "The person supplied more than the prompts, which the replay lacks", extras, _SAY_IT
        )
    if any(use.kind == "unread" for use in uses):
        message = "Some of its commands or edits could not be read, so the historical result may lack their work."
        yield caveat(
            "unread_commands", message, "If a commit has all of its work, give that as the override `end_commit`."
        )
    if outside := set(events.outside) - {action.path for action in supplied if isinstance(action, Read)}:
        projects = set(map(_project, outside))
        outermost = (path for path in projects if projects.isdisjoint(path.parents))
        topic = "It used other repositories or folders, which the replay lacks"
        yield caveat_on(
            "other_folders", topic, outermost, f"If the work was there, give that as the override `repo`. {_SAY_IT}"
        )
    if thread.rewound_edits:
        message = "Edits made in turns that were rewound are left out of the historical result, though not of its cost."
        yield caveat(
            "rewound_edits", message, "If they were kept, give the commit that has them as the override `end_commit`."
        )


def _project(recorded: str) -> Path:
    path = Path(recorded)
    folders = (path, *path.parents) if path.is_absolute() else ()
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), path)
