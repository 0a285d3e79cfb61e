"""Codex announces no command that its sandbox blocks at once. That is a race, so the raw items are given here."""

import json

from thread_replay.agents.codex.blocked import BlockedCommands
from thread_replay.agents.protocol import Activity
from thread_replay.demo.responses import call, js

DENIED = 'first "line"\ncat: /secret: Permission denied\n'


def revealed(asked, output, *announced):
    blocked = BlockedCommands()
    assert not list(blocked.revealed_by(asked))
    for command in announced:
        blocked.announced(command)
    return list(blocked.revealed_by({"type": f"{asked['type']}_output", "call_id": asked["call_id"], "output": output}))


def results(output):
    return [{"text": "Script completed\n"}, {"text": json.dumps({"output": output}, separators=(",", ":"))}]


def test_only_the_unannounced_command_of_a_script_is_revealed():
    script = js(
        """await tools.exec_command({cmd: 'ls -l'}); text(await tools.exec_command({cmd:"cat \\"/secret\\""}))"""
    )
    expected = [Activity("command", 'cat "/secret"'), Activity("output", DENIED)]
    assert revealed(script, results(DENIED), "/bin/bash -lc 'ls -l'") == expected
    assert revealed(script, results(DENIED), "/bin/bash -lc 'ls -l'", """sh -c 'cat "/secret"'""") == []
    assert revealed(script, results("The script stopped before its commands.")) == []


def test_a_direct_call_is_revealed():
    expected = [Activity("command", "cat /secret"), Activity("output", DENIED)]
    assert revealed(call("exec_command", {"cmd": "cat /secret"}), DENIED) == expected
