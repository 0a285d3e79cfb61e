"""Find when Claude Code was idle. It records no permission prompt, so a wait shows only as a gap that nothing fills."""

from thread_replay.agents.claude.reader.rows import Row
from thread_replay.agents.transcripts.lines import moment
from thread_replay.agents.transcripts.threads import LONGEST_SILENCE, Wait, epoch

SHELL_TIMEOUT = 120
SLACK = 10
"""The seconds that hooks, and starting and ending a command, may add."""
LONGEST_RESPONSE = 3 * LONGEST_SILENCE
_ASK_THE_PERSON = ("AskUserQuestion", "ExitPlanMode", "EnterPlanMode")
_INSTANT = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Read", "Glob", "Grep", "Skill", "TodoWrite")
_WAIT_FOR_WORK = ("Task", "Agent", "TaskOutput", "Monitor", "Workflow")


class Waits:
    def __init__(self) -> None:
        self.found: list[Wait] = []
        self._latest: dict[str | None, float] = {}
        """When the main agent and each subagent last wrote a message."""
        self._running_for: float | None = None

    def note_running(self, seconds: float) -> None:
        """Note how long the current command has run, which some versions report every few seconds."""
        self._running_for = seconds

    def note_result(self, row: Row, tool: str, timeout_ms: float | str | None, took: float | None) -> None:
        start, end = self._gap(row)
        if tool in _ASK_THE_PERSON:
            self.found.append((start, end))
            return
        if tool in _WAIT_FOR_WORK or b'"config"' in bytes(row.permission_decision):  # a rule allowed it
            return
        longest: float = SLACK if tool in _INSTANT else LONGEST_SILENCE
        if tool in ("Bash", "PowerShell"):
            took, self._running_for = self._running_for, None
            longest = SLACK + (timeout_ms / 1000 if isinstance(timeout_ms, float) else SHELL_TIMEOUT)
        if end - start > (longest if took is None else took + SLACK):
            self.found.append((start, end - (took or 0)))

    def note_message(self, row: Row) -> None:
        """Count a long gap before a message as a wait: the machine slept, or the agent had ended and was woken."""
        start, end = self._gap(row)
        longest = LONGEST_RESPONSE if row.type == "assistant" else LONGEST_SILENCE
        if end - start > longest and row.blocks[0].type != "tool_result" and not row.is_sidechain:
            self.found.append((start, end))

    def _gap(self, row: Row) -> Wait:
        agent, end = row.agent_id or ("" if row.is_sidechain else None), epoch(moment(row.timestamp))
        start, self._latest[agent] = self._latest.get(agent) or end, end
        return start, end
