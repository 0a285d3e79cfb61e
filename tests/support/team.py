"""Scripted workers, and a leader that follows them."""

import json
import re

from tests.support.world import CHEAP, until
from thread_replay.api import OPERATIONS
from thread_replay.demo.responses import Reply, js, say, shell


def role(name, *owns, **more):
    return {"name": name, "brief": f"Write the {name} part.", "owns": list(owns or [name]), **more}


def runs(command):
    return Reply([shell(command, yield_time_ms=600_000)])


def says(text):
    return Reply([say(text)])


def writes(*letters):
    """Each letter is (to, kind, text)."""
    arguments = (json.dumps({"to": to, "kind": kind, "text": text}) for to, kind, text in letters)
    return Reply(
        [js("\n".join(f"try {{ text(await tools.team_message({a})) }} catch (e) {{ text(e) }}" for a in arguments))]
    )


def branch_of(request):
    """Which worker is asking: `api`, or `api.2` for its replacement."""
    found = re.search(r"your branch, workers/(\S+),", "".join(request.texts("developer")))
    return found and found[1]


def crew(**parts):
    """Each worker plays its replies in order. A function is called for its reply. Write `api.2` as `api_2`."""

    def script(request):
        replies = parts[branch_of(request).replace(".", "_")]
        reply = replies[min(request.index, len(replies) - 1)]
        return reply(request) if callable(reply) else reply

    return script


class Leader:
    def __init__(self, world, thread="leader-thread"):
        self.world, self.thread = world, thread
        world.env["TMPDIR"] = str(world.home.parent / "tmp")
        (world.home.parent / "tmp").mkdir(exist_ok=True)

    def __call__(self, name, /, **arguments):
        operation, client = OPERATIONS[name], self.world.scratch.client(**self.world.env)
        client.caller.thread = self.thread
        return client.call(operation, operation.request(**arguments))

    def preview(self, *workers, **arguments):
        return self("team-preview", **{"repo": "tally", "workers": workers, "model": CHEAP, "cap_usd": 5, **arguments})

    def start(self, *workers, **arguments):
        preview = self.preview(*workers, **arguments)
        return self("start", key=preview.key, cap_usd=preview.cap_usd).batch

    def sees(self, **states):
        """Wait until the serving workers of these names are in these states, and return the status."""

        def reached():
            status = self("status")
            found = {row.name: row.state for row in status.team.workers if row.state != "retired"}
            assert "failed" not in found.values() or "failed" in states.values(), status.team.workers
            return states.items() <= found.items() and status

        return until(reached, f"the workers to be {states}")

    def requests_of(self, branch):
        return [request for request in self.world.model.requests if branch_of(request) == branch]
