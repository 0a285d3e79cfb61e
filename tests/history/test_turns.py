"""What belongs to a turn: its time, what came from outside, and nothing that the agent's own machinery said."""

import json

import pytest

from tests.support.rewinding import catalog_of
from tests.support.transcripts import Claude, Clock, Codex
from thread_replay.agents.transcripts.actions import Use

HOUR = 3600


class Stopwatch(Clock):
    """Each reading is a second after the last."""

    def tick(self):
        self.seconds += 1
        return self.iso()


def read(transcript):
    name = transcript.save()
    return catalog_of(transcript.scratch).thread(name)


def uses(transcript):
    return [
        (use.kind, use.name, use.tool, use.subject, use.output)
        for use in read(transcript).actions
        if isinstance(use, Use)
    ]


def slow_call(thread, name, given, seconds, **result):
    thread.reply([{"type": "tool_use", "id": "slow", "name": name, "input": given}])
    thread.clock.seconds += seconds - 1
    return thread.prompt([{"type": "tool_result", "tool_use_id": "slow", "content": ""}], **result)


@pytest.mark.parametrize(
    ("name", "given", "gap", "result", "worked"),
    [
        ("Edit", {}, HOUR, {}, 0),
        ("Write", {}, 45, {}, 0),
        ("ExitPlanMode", {}, 5, {}, 0),
        ("Bash", {"command": "make"}, HOUR, {}, 0),
        ("Bash", {"command": "make"}, 100, {}, 100),
        ("Bash", {"command": "make", "timeout": 600_000}, 500, {}, 500),
        ("Bash", {"command": "make"}, 500, {"permissionDecision": {"source": "config"}}, 500),
        ("WebFetch", {}, HOUR, {"toolUseResult": {"durationMs": 4000}}, 4),
        ("mcp__docs__find", {}, HOUR, {}, 0),
        ("Agent", {}, HOUR, {}, HOUR),
    ],
)
def test_claudes_wait_for_permission_is_not_its_time(home, name, given, gap, result, worked):
    thread = slow_call(Claude(home, clock=Stopwatch()).prompt("Go."), name, given, gap, **result)
    assert [turn.seconds for turn in read(thread.reply().prompt("More.").reply()).turns] == [2 + worked, 1]


def test_a_subagents_wait_for_permission_is_not_the_turns_time(home):
    thread = Claude(home, clock=Stopwatch()).prompt("Go.").reply([{"type": "tool_use", "id": "a", "name": "Agent"}])
    leaf = thread.leaf
    for row in slow_call(thread, "Edit", {}, HOUR).rows[-2:]:
        row.update(isSidechain=True, agentId="helper")
    thread.leaf = leaf
    assert read(thread.prompt([{"type": "tool_result", "tool_use_id": "a"}]).reply()).seconds == 4


@pytest.mark.parametrize(
    ("name", "output", "worked"),
    [("exec_command", "Wall time: 7.0 seconds\n", 7), ("apply_patch", "", 0), ("wait_agent", "", HOUR)],
)
def test_codexs_wait_for_approval_is_not_its_time(home, name, output, worked):
    thread = Codex(home, clock=Stopwatch()).prompt("Go.")
    thread.line("response_item", type="function_call", name=name, call_id="c").clock.seconds += HOUR - 1
    thread.line("response_item", type="function_call_output", call_id="c", output=output)
    assert read(thread.reply()).seconds == 2 + worked


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("Stop hook feedback:\n[lint]: 2 errors", {}),
        ("Operation stopped by hook: Another session is active", {}),
        ("<task-notification>\n<task-id>b1</task-id>", {}),
        ("Your claude.ai usage limit has reset. Continue the task.", {}),
        ("Continue from where you left off.", {"isMeta": True}),
        ("Check the deploy.", {"promptSource": "system"}),
    ],
)
def test_what_wakes_claude_is_no_prompt_and_its_sleep_no_work(home, text, marks):
    thread = Claude(home, clock=Stopwatch()).prompt("Go.").reply("Fixed it.")
    thread.clock.seconds += HOUR
    [turn] = read(thread.prompt(text, **marks).reply("Still fine.")).turns
    assert (turn.prompt, turn.reply, turn.seconds, len(turn.requests)) == ("Go.", "Fixed it.\n\nStill fine.", 2, 2)


@pytest.mark.parametrize("text", ["Stop hook feedback is too noisy", "Continue from where you left off."])
def test_a_person_may_use_the_same_words(home, text):
    assert [turn.prompt for turn in read(Claude(home).prompt("Go.").reply().prompt(text).reply()).turns] == [
        "Go.",
        text,
    ]


def test_what_wakes_codex_is_no_prompt_and_its_sleep_no_work(home):
    thread = Codex(home, clock=Stopwatch()).prompt("Go.").reply()
    thread.clock.seconds += HOUR
    [turn] = read(thread.prompt('<hook_prompt hook_run_id="1">Lint failed.</hook_prompt>').reply("Linted.")).turns
    assert (turn.prompt, turn.reply, turn.seconds) == ("Go.", "Linted.", 5)


def test_a_turn_knows_its_branch_its_hooks_and_the_summary_after_it(home):
    thread = (
        Claude(home)
        .prompt("One.")
        .reply()
        .row("progress", data={"hookName": "PostToolUse:Edit", "command": "callback"})
    )
    thread.prompt("So far.", isCompactSummary=True).branch = "fix"
    thread.prompt("Two.").reply().row("attachment", attachment={"type": "hook_success", "hookName": "PostToolUse:Edit"})
    turns = read(thread).turns
    assert [(turn.branch, turn.hooked, turn.compaction) for turn in turns] == [
        ("main", False, "So far."),
        ("fix", True, ""),
    ]


def test_codexs_compaction_between_turns_is_kept_and_paid_by_neither(home):
    thread = Codex(home).prompt("One.").reply().event("task_started", turn_id="compact")
    thread.line("token_usage_record", usage={"input_tokens": 5}).line("compacted", message="So far.")
    found = read(thread.prompt("Two.").reply())
    assert [(turn.compaction, len(turn.requests)) for turn in found.turns] == [("So far.", 1), ("", 1)]
    assert len(found.requests) == 3


def test_what_claude_got_from_outside(home):
    thread = Claude(home).prompt("<bash-input>make</bash-input>")
    thread.prompt("<bash-stdout></bash-stdout><bash-stderr>No rule</bash-stderr>").prompt("Fix @/tmp/log")
    thread.row(
        "attachment", attachment={"type": "file", "filename": "/tmp/log", "content": {"file": {"content": "Oops"}}}
    )
    thread.tool("mcp__linear__get_issue", {"id": 1}, output="It crashes").tool(
        "WebSearch", {"query": "rule"}, output="Hits"
    )
    thread.tool("Bash", {"command": "gh run watch"}, {"backgroundTaskId": "b1"}, "Started")
    thread.tool("TaskOutput", {"task_id": "b1"}, output="Failed").tool("AskUserQuestion", {}, output="Yes")
    assert uses(thread) == [
        ("supplied", "the output of their command `make`", "", "", "No rule"),
        ("supplied", "the file /tmp/log", "", "", "Oops"),
        ("mcp", "linear", "get_issue", '{"id": 1}', "It crashes"),
        ("web", "", "", "rule", "Hits"),
        ("question", "", "", "", "Yes"),
    ]
    assert read(thread).actions[4].output == "Started\nFailed"


def test_a_plan_is_kept(home):
    claude = Claude(home).prompt("Plan it.").tool("ExitPlanMode", {"plan": "1. Think"})
    codex = Codex(home).prompt("Plan it.").item("Plan", text="1. Think")
    assert uses(claude) == uses(codex) == [("plan", "", "", "", "1. Think")]


def test_what_codex_got_from_outside(home):
    thread = Codex(home).prompt("Go.").call("get_issue", "It crashes", namespace="mcp__linear__", arguments='{"id": 1}')
    expected = ("mcp", "linear", "get_issue", '{"id": 1}', "It crashes")
    assert uses(thread) == [expected]
    call = {"server": "linear", "tool": "get_issue", "arguments": {"id": 1}}
    thread.event("mcp_tool_call_end", invocation=call, result={"Ok": {"content": [{"text": "It crashes"}]}})
    thread.item("WebSearch", action={"url": "https://example.com"})
    thread.call("request_user_input", '{"answers": {}}', arguments=json.dumps({"questions": []}))
    question = ("question", "", "", "", '{"questions": []}\n{"answers": {}}')
    assert uses(thread) == [expected, ("web", "", "", "https://example.com", ""), question]
