"""Commands and edits, worked out from the calls that the model made and the output that it got."""

import json
import posixpath
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from thread_replay.agents.codex.reader.javascript import UNKNOWN, tool_calls
from thread_replay.agents.codex.reader.rows import Record
from thread_replay.agents.transcripts.actions import Action, Command, Edit, Use, commits_in, hunks, packed
from thread_replay.agents.transcripts.lines import part
from thread_replay.agents.transcripts.threads import LONGEST_SILENCE, Wait, epoch

_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec", "unified_exec")
_SCRIPTS = ("exec", "js_repl")
_EXIT_CODE = re.compile(
    r'(?:exited with code|\bexit[_ ]code\\?"?[:=]|^exit=) ?(-?\d{1,9})', re.IGNORECASE | re.MULTILINE
)
_STILL_RUNNING = re.compile(r'(?:running with (?:cell|session) ID|session_id"?[:=]) ?([\w-]+)', re.IGNORECASE)
_COMPLAINT = re.compile(r"^(fatal|error|mv|rm|cp|sed|cd): |^(--- )?FAIL|: command not found", re.MULTILINE)
_PATCH_FAILED = re.compile(
    r"apply_patch verification failed|patch rejected|invalid patch|Failed to find", re.IGNORECASE
)
_HEADER = re.compile(
    r"\n(?:(?:Chunk ID|Command|Wall time|Process|Original token count|Exit code|Total output)\b.*\n)+Output:\n"
)
_APPLIES_PATCH = re.compile(r"\A\s*\*\*\* Begin Patch|\bapply_?patch\b.*\s*\*\*\* Begin Patch")
_MAKES_COMMITS = re.compile(r"\b(commit|cherry-pick|revert|merge|rebase)\b")
_INTERACTIVE_SHELL = re.compile(r"(\S*/)?(ba|z)?sh( -\S+)*")
_WALL_TIME = re.compile(r'(?:Wall time:?|"(?:duration|wall_time)_seconds":) ?(\d{1,9}(?:\.\d+)?)')
_SLACK = 5
_JSON: "msgspec.json.Decoder[Any]" = msgspec.json.Decoder()
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.MULTILINE)


@dataclass
class Call:
    tool: str
    given: dict[Any, Any]
    """A tool that takes bare text has it under `input`."""
    began_at: datetime | None
    ended_at: datetime | None
    output: str = packed()
    succeeded: bool = False
    """What to take it for when the output has no exit code."""
    shares_output: bool = False
    """Its script made other calls too, so the output is not its alone."""

    @property
    def text(self) -> str | None:
        """The command, patch or script."""
        given = next(filter(None, map(self.given.get, ("cmd", "command", "input", "patch", "code"))), None)
        is_words = isinstance(given, list) and all(isinstance(word, str) for word in given)
        return command_line(given) if given and (is_words or isinstance(given, str)) else None

    @property
    def is_patch(self) -> bool:
        text = self.text or ""
        in_shell = self.tool in _SHELLS and re.search(r"^\*\*\* (Add|Update|Delete) File: ", text, re.MULTILINE)
        return self.tool == "apply_patch" or bool(in_shell and _APPLIES_PATCH.search(text))


class Calls:
    """Pairs calls with their output, and finds when Codex was idle. Give it a step's records in order."""

    def __init__(self) -> None:
        self.waits: list[Wait] = []
        self._finished: list[Call] = []
        self._running: dict[str | None, Call] = {}
        self._began, self._longest = 0.0, 0.0

    def take(self, record: Record, at: datetime | None) -> None:
        if record.call_id and (record.name or record.type == "local_shell_call") and record.type.endswith("_call"):
            name = record.name.removeprefix("functions.") or "local_shell"
            if (record.namespace or "").startswith("mcp__"):
                name = f"{(record.namespace or '').removesuffix('__')}__{name}"
            self._running[record.call_id] = Call(name, _arguments(record), at, None)
            self._began, self._longest = epoch(at), 0
        elif record.type.endswith("_call_output") and (call := self._running.pop(record.call_id, None)):
            call.ended_at, call.output = at, (output := record.output_text)
            self._finished.append(call)
            # Parallel calls are answered together. What the slowest does not explain was a wait for approval.
            self._longest = max(self._longest, _seconds_worked(call.tool, output, epoch(at) - self._began))
            if not self._running and self._began and epoch(at) - self._began > self._longest + _SLACK:
                self.waits.append((self._began, epoch(at) - self._longest))

    def actions(self, cwd: str) -> Iterator[Action]:
        """Yield the actions of the calls whose output is in."""
        whole_scripts = _with_later_output(self._finished, "wait", "cell_id")
        calls = (each for call in whole_scripts for each in (_script_calls(call) if call.tool in _SCRIPTS else [call]))
        found, self._finished = deque(_with_later_output(calls, "write_stdin", "session_id")), []
        whole_scripts.clear()
        while found:  # each call is let go as its action is made, or a long step's output would be held twice
            yield from _actions(found.popleft(), cwd)


def _seconds_worked(tool: str, output: str, gap: float) -> float:
    """Return how much of the `gap` between a call and its output the tool was at work."""
    if tool == "apply_patch" or tool.startswith(("request_user_input", "request_permissions")):
        return 0
    if recorded := _WALL_TIME.search(output[:300]) or _WALL_TIME.search(output[-100:]):
        return float(recorded[1])
    return gap if gap <= LONGEST_SILENCE or tool.startswith("wait") else 0


def command_line(command: str | list[str]) -> str:
    """Return a command as shell text, without the `bash -lc` around it."""
    match command:
        case str():
            return command
        case [_, "-lc" | "-c" | "-ic" | "-lic", script] | [_, "-l", "-c", script] | ["apply_patch", script]:
            return script
    return shlex.join(command)


def _arguments(call: Record) -> dict[Any, Any]:
    given = call.input or part(call.action, _JSON) or part(call.arguments, _JSON)
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = part(given, _JSON) or given
    return given if isinstance(given, dict) else {"input": given}


def _with_later_output(calls: Iterable[Call], poll: str, key: str) -> list[Call]:
    """Join to each slow call the rest of its output, which later calls of `poll` fetched by its id."""
    found: list[Call] = []
    running: dict[str, Call] = {}
    for call in calls:
        if call.tool != poll:
            found.append(call)
            if "running with" in call.output or "session_id" in call.output:  # far quicker than the search
                running |= dict.fromkeys(_STILL_RUNNING.findall(call.output), call)
        elif first := running.get(str(call.given.get(key))):
            typed = call.given.get("chars")
            if isinstance(typed, str) and typed.strip() and _INTERACTIVE_SHELL.fullmatch(first.text or ""):
                given = first.given | {"cmd": typed.strip()}
                found.append(replace(call, tool=first.tool, given=given, succeeded=not _COMPLAINT.search(call.output)))
            else:
                first.output, first.ended_at = f"{first.output}\n{call.output}", call.ended_at
    return found


def _script_calls(script: Call) -> Iterator[Call]:
    """Yield the calls inside a script. They share what it chose to print, which often lacks the exit codes."""
    source, output = script.text or "", script.output
    error = output.partition("Script error:")[2] if re.search(r"^Script failed", output, re.MULTILINE) else None
    inner = tool_calls(source)
    if inner is None:
        if "SyntaxError" not in (error or ""):  # otherwise nothing ran
            yield replace(script, tool="exec_command", given={})
        return
    calls = [
        replace(
            script,
            tool=each.name or "exec_command",
            given=each.argument if isinstance(each.argument, dict) else {"input": each.argument},
            succeeded=error is None and not each.conditional,
            shares_output=len(inner) > 1,
        )
        for each in inner
    ]
    if error and _PATCH_FAILED.search(error):
        calls = _before_failed_patch(calls, error)
    _judge_commands([call for call in calls if call.tool in _SHELLS and not call.is_patch], output)
    for index, call in enumerate(calls):
        if not call.is_patch and any(later.is_patch for later in calls[index:]):
            call.ended_at = call.began_at  # so that it stays before the patch, whose own event has an earlier time
        yield call


def _before_failed_patch(calls: list[Call], error: str) -> list[Call]:
    """Return the calls before the patch that did not apply, which ended the script. The error names its file."""
    patches = [index for index, call in enumerate(calls) if call.is_patch]
    named = (i for i in patches if any(e.path in error for e in edits_in(calls[i].text or "", "", None)))
    return [replace(call, succeeded=True) for call in calls[: next(named, patches[0] if patches else 0)]]


def _judge_commands(commands: list[Call], output: str) -> None:
    """Set `succeeded` by the exit codes, if each has one. Otherwise any sign of failure counts against all."""
    codes = _EXIT_CODE.findall(output)
    for index, command in enumerate(commands):
        if len(codes) == len(commands):
            command.succeeded = codes[index] == "0"
        elif set(codes) - {"0"} or _COMPLAINT.search(output):
            command.succeeded = False


def _actions(call: Call, cwd: str) -> Iterator[Action]:
    at, text = call.ended_at, call.text
    workdir = call.given.get("workdir") or call.given.get("working_directory") or ""
    if call.tool in ("apply_patch", *_SHELLS) and (text is None or workdir is UNKNOWN):
        yield Use(at, "unread", call.tool)
    elif text and (call.is_patch or call.tool in _SHELLS):
        folder = posixpath.join(cwd, workdir if isinstance(workdir, str) else "")
        if not call.is_patch:
            yield _command(call, text, folder)
        elif "Success. Updated" in call.output or (call.succeeded and not _PATCH_FAILED.search(call.output)):
            yield from edits_in(text, folder, at)
        elif call.output.startswith("Script ") and not _PATCH_FAILED.search(call.output):
            yield Use(at, "unread", "apply_patch")  # the script may or may not have reached it
    elif call.tool.startswith("mcp__"):
        server, _, tool = call.tool.removeprefix("mcp__").partition("__")
        yield Use(at, "mcp", server, _as_json(call.given), "" if call.shares_output else call.output, tool)
    elif call.tool.startswith("web__"):
        yield Use(at, "web", subject=_as_json(call.given), output="" if call.shares_output else call.output)
    elif call.tool.startswith("request_user_input"):
        yield Use(at, "question", output="" if call.shares_output else f"{_as_json(call.given)}\n{call.output}")


def _as_json(arguments: dict[Any, Any]) -> str:
    return json.dumps(arguments, ensure_ascii=False, skipkeys=True, default=lambda _: None)


def _command(call: Call, text: str, folder: str) -> Command:
    code = None if call.shares_output else _EXIT_CODE.search(call.output)
    printed = re.sub(r'"output": ?"', "\n", call.output).replace("\\n", "\n")  # it may be JSON
    commits = {} if call.shares_output and not _MAKES_COMMITS.search(text) else commits_in(text, printed)
    succeeded = code[1] == "0" if code else call.succeeded
    # Only output that begins with Codex's header is the command's alone, and just as it was printed.
    is_exact = not call.shares_output and bool(_HEADER.match(f"\n{call.output}"))
    output = _HEADER.sub("", f"\n{call.output}") if is_exact else printed
    return Command(call.ended_at, text, folder, call.began_at, succeeded, commits, output, is_exact)


def edits_in(patch: str, cwd: str, at: datetime | None) -> Iterator[Edit]:
    """Yield the edits in the text that a model gave to apply_patch."""
    parts = _PATCHED_FILE.split(patch.partition("\n*** End Patch")[0] + "\n")[1:]
    for verb, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        edit = Edit(at, posixpath.join(cwd, name.strip()), deleted=verb == "Delete")
        if verb == "Add":
            edit.after = "".join(line[1:] + "\n" for line in body.split("\n") if line.startswith("+"))
        elif verb == "Update":
            edit.replacements = hunks(body)
            if moved := re.match(r"\*\*\* Move to: (.+)", body):
                edit.moved_to = posixpath.join(cwd, moved[1].strip())
        yield edit
