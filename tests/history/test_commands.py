"""Commands and edits, in each shape that the agents record them."""

import json

import pytest

from tests.support.corpus import DATA, add_history
from tests.support.rewinding import catalog_of
from tests.support.transcripts import Claude, Codex
from thread_replay.agents.codex.reader.javascript import UNKNOWN, tool_calls
from thread_replay.agents.transcripts.actions import Command, Edit

COMPLETED = "Script completed\nWall time 0.1 seconds\nOutput:\n"
FAILED = "Script failed\nWall time 0.1 seconds\nOutput:\nScript error:\n"
ADD = "*** Begin Patch\n*** Add File: new.py\n+x = 1\n*** End Patch"


def actions(transcript):
    name = transcript.reply().save()
    return catalog_of(transcript.scratch).thread(name).actions


def told(transcript):
    return [
        (each.text, each.succeeded)
        if isinstance(each, Command)
        else each.after
        if isinstance(each, Edit)
        else each.kind
        for each in actions(transcript)
    ]


def run(command):
    return f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}));"


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        (r"""await tools.exec_command({'cmd': 'echo \'a\' "b"\n\x41\u{42}\ud83d\ude00',})""", ["echo 'a' \"b\"\nAB😀"]),
        (r"const f = 'a.py'; await tools.exec_command({cmd: `rm ${f} \`x\` \$y` + ' b'})", ["rm a.py `x` $y b"]),
        (r"const cmd = String.raw`sed 's/\n//'`; tools['exec_command']({cmd})", [r"sed 's/\n//'"]),
        ("await Promise.all([tools.exec_command({cmd: 'a'}), tools.exec_command({cmd: 'b'})])", ["a", "b"]),
        ("await Promise.all([['x', 'a'], ['y', 'b']].map(async ([, cmd]) => tools.exec_command({cmd})))", ["a", "b"]),
        ("for (const [, c] of [[1, 'a'], [2, 'b']]) { await tools.exec_command({cmd: c}) }", ["a", "b"]),
        ("const cmd = 'x'; sh('a'); function sh(cmd) { return tools.exec_command({cmd}) }", [UNKNOWN]),
        ("const cs = ['a']; cs.push('b'); cs.map(cmd => tools.exec_command({cmd}))", [UNKNOWN]),
        ("codex.tool('exec_command', {cmd: 'echo ' + JSON.stringify('a-b'.replaceAll('-', ' '))})", ['echo "a b"']),
        ("// tools.exec_command({cmd: 'a'})\ntext(\"tools.exec_command({cmd: 'b'})\")", []),
        ("let cmd = 'a'; tools.exec_command({cmd}); cmd += ' b'; tools.exec_command({cmd})", ["a", UNKNOWN]),
        ("const r = await tools.exec_command({cmd: 'a'}); tools.exec_command({cmd: `rm ${r.output}`})", ["a", UNKNOWN]),
        ("const cs = ['a', 'b']; for (let i = 0; i < 2; i++) tools.exec_command({cmd: cs[i]})", [UNKNOWN]),
    ],
)
def test_commands_are_read_from_javascript(script, commands):
    assert [call.argument["cmd"] for call in tool_calls(script)] == commands


@pytest.mark.parametrize(
    "script", ["const = ;", "(" * 2000 + "1" + ")" * 2000, "var a = 'xx';" + "var a = a + a;" * 60]
)
def test_a_script_that_cannot_be_followed_has_no_calls(script):
    assert tool_calls(script) is None


def test_a_command_in_a_script_reads_like_a_plain_call(home):
    add_history(home, DATA / "cases/codex-code-mode")
    catalog = catalog_of(home)
    plain, scripted = (catalog.thread(entry.id).actions for entry in catalog.entries())
    assert {each.output.strip() for each in plain if each.output_is_exact} == {"rm 'README.md'"}
    for each in (*plain, *scripted):
        each.output, each.output_is_exact = "", False
    assert plain == scripted and [(each.text, each.succeeded) for each in plain] == [("git rm README.md", True)]


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        (run("a") + run("b"), COMPLETED + '{"exit_code":1}\n{"exit_code":0}', [("a", False), ("b", True)]),
        (run("git mv a b"), COMPLETED + "fatal: bad source", [("git mv a b", False)]),
        (f"if (x) {{ {run('a')} }}", COMPLETED, [("a", False)]),
        (f"await tools.apply_patch({json.dumps(ADD)});" + run("a"), COMPLETED + "{}", ["x = 1\n", ("a", True)]),
        (
            run("a") + f"await tools.apply_patch({json.dumps(ADD)});" + run("b"),
            FAILED + "apply_patch verification failed: new.py",
            [("a", True)],
        ),
        (f"if (x) await tools.apply_patch({json.dumps(ADD)})", COMPLETED, ["unread"]),
        (run(f"apply_patch <<'END'\n{ADD}\nEND"), COMPLETED, ["x = 1\n"]),
        (run(f"cat > sample <<'END'\n{ADD}\nEND"), COMPLETED, [(f"cat > sample <<'END'\n{ADD}\nEND", True)]),
        ("await tools.exec_command({cmd: 'rm a', ...elsewhere})", COMPLETED, ["unread"]),
        ("await tools.exec_command({cmd: load('next')})", COMPLETED, ["unread"]),
        ("await tools.exec_command({cmd: 'a'", FAILED + "SyntaxError: missing }", []),
        ("await tools.mcp__docs__find({}); await tools.web__run({})", COMPLETED, ["mcp", "web"]),
    ],
)
def test_what_a_script_did_follows_from_its_output(home, script, output, expected):
    assert told(Codex(home).prompt("Go.").call("exec", output, input=script)) == expected


def test_events_outrank_scripts_unless_they_are_the_persons_own_commands(home):
    def thread(source):
        scripted = Codex(home).prompt("Go.").call("exec", COMPLETED, input=run("a") + "tools.exec_command(load('b'))")
        return scripted.item("CommandExecution", command=["zsh", "-lc", "b"], exit_code=0, source=source)

    assert told(thread("unified_exec_startup")) == [("b", True)]
    assert told(thread("user_shell"))[:2] == [("a", True), "unread"]


def test_output_that_came_later_belongs_to_its_command(home):
    thread = Codex(home).prompt("Go.")
    thread.call("exec", "Script running with cell ID 7\n", input=run("git commit -m One"))
    thread.call("wait", COMPLETED + "[main abc1234] One", arguments='{"cell_id": "7"}')
    thread.call("exec_command", "Process running with session ID 41", arguments='{"cmd": "git commit -m Two"}')
    thread.call("write_stdin", "Process exited with code 0\n[main def5678] Two", arguments='{"session_id": 41}')
    found = [(each.succeeded, each.commits) for each in actions(thread)]
    assert found == [(True, {"abc1234": "One"}), (True, {"def5678": "Two"})]


def test_other_shapes_of_codex_commands(home):
    thread = Codex(home).prompt("Go.")
    thread.line("response_item", type="local_shell_call", call_id="c", action={"command": ["bash", "-lc", "rm a"]})
    thread.line("response_item", type="function_call_output", call_id="c", output='{"metadata":{"exit_code":0}}')
    thread.call("functions.exec", COMPLETED, arguments=run("rm b"))
    thread.call("exec_command", "Process running with session ID 5", arguments='{"cmd": "bash"}')
    thread.call("write_stdin", "$ ", arguments=json.dumps({"session_id": 5, "chars": "rm c\n"}))
    assert told(thread) == [("rm a", True), ("rm b", True), ("bash", False), ("rm c", True)]


def test_other_shapes_of_claude_commands(home):
    thread = Claude(home).prompt("Go.").tool("mcp__acp__Bash", {"command": "rm a"})
    thread.tool("mcp__acp__Write", {"file_path": "b", "content": "b"}).tool("PowerShell", {"command": "rm c"})
    assert told(thread.tool("REPL", {"code": "await run()"})) == [("rm a", True), "b", ("rm c", True), "unread"]
