"""Either real agent on a scripted model, driven in the same terms and without a controller."""

import json
from dataclasses import replace

import psutil

from tests.support import messages
from tests.support.programs import require
from tests.support.scripts import output_of
from thread_replay.agents.protocol import Assignment, Used
from thread_replay.agents.registry import AGENTS
from thread_replay.demo import responses
from thread_replay.demo.responses import HttpError, in_order
from thread_replay.records.models import ModelChoice
from thread_replay.records.tasks import Baseline, Prompt
from thread_replay.settings import Settings
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.git.commands import Git
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.access import Access
from thread_replay.workspace.sandbox.seal import Seal
from thread_replay.workspace.slots import Slots

HAIKU = "claude-haiku-5-5"


def claude_env(model):
    """Whatever Claude Code would send elsewhere goes to the scripted server too, which refuses it."""
    return model.env | {
        "CLAUDE_CLI_PATH": str(require("claude")),
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "HTTPS_PROXY": model.env["ANTHROPIC_BASE_URL"],
        "NO_PROXY": "127.0.0.1",
    }


class Rig:
    def __init__(self, scratch, model):
        self.scratch, self.model, self.home = scratch, model, scratch.home
        self.env, self.events, self.settings = {}, [], Settings()
        baseline = Baseline(commit=Git(scratch.repo).commit("HEAD"), basis="given")
        folder = scratch.state / "work/run"
        slots = Slots.of(scratch.state)
        base = build_base(slots.take(scratch.state / "work/base"), scratch.repo, baseline)
        self.workspace = Workspace.create(folder, slots.take(folder), base, "tally")
        self.root = self.workspace.root

    @property
    def caller(self):
        return self.scratch.client(**self.env).caller

    @property
    def used(self):
        return [event.tokens for event in self.events if isinstance(event, Used)]

    def sent(self, index=-1):
        return json.dumps(self.model.requests[index].body)

    def play(self, *replies):
        self.model.script = in_order(*replies)

    async def describe(self):
        return await AGENTS[self.choice.agent].describe(self.caller)

    def seal(self):
        access = Access.of(self.caller, self.scratch.state, [self.scratch.repo], self.settings)
        return Seal(self.workspace, self.root, replace(access, own_loopback=True))

    def session(self, seal=None, **assignment):
        sealed = replace(self.seal(), **seal or {})
        return AGENTS[self.choice.agent].session(
            Assignment(self.caller, self.choice, sealed, **{"observe": self.events.append, **assignment})
        )

    async def ask(self, text="Go.", **options):
        async with self.session(**options) as session:
            return await session.ask(Prompt(text=text))

    async def output(self, *calls, **options):
        """What the model is shown for these calls."""
        self.play(*calls, self.says("Done."))
        assert await self.ask(**options) == "Done."
        return self.printed(self.model.requests[-1])


class CodexRig(Rig):
    server = responses.ScriptedResponses
    choice = ModelChoice(agent="codex", name="gpt-5.6-luna", effort="low")
    printed = staticmethod(output_of)
    dropped = responses.Reply(end="drop")
    overflow = responses.Reply(
        end="failed", usage=None, extra={"error": {"code": "context_length_exceeded", "message": "Too long."}}
    )
    no_credit = HttpError(429, {"type": "usage_limit_reached", "message": "No more."})
    spend_limit = HttpError(
        429, {"type": "insufficient_quota", "code": "project_spend_limit_exceeded", "message": "No more."}
    )
    unsupported = HttpError(400, {"message": "This model is not supported when using Codex with a ChatGPT account."})

    def __init__(self, scratch, model):
        super().__init__(scratch, model)
        scratch.codex_home.mkdir()
        no_retries = "request_max_retries = 0\nstream_max_retries = 0\n"
        (scratch.codex_home / "config.toml").write_text(model.config_toml() + no_retries)

    def says(self, text, tokens=None):
        reply = responses.Reply([responses.say(text)])
        if tokens:
            reply.usage = responses.usage(tokens.all_input, tokens.cache_read, tokens.cache_write_5m, tokens.output, 0)
        return reply

    def runs(self, command):
        return responses.Reply([responses.shell(command)])

    def answers(self, value):
        return self.says(json.dumps(value))

    def effort(self, request):
        return request.body["reasoning"]["effort"]


class ClaudeRig(Rig):
    server = messages.ScriptedMessages
    choice = ModelChoice(agent="claude", name=HAIKU, effort="low")
    dropped = messages.Reply([messages.say("Half a")], dropped=True)
    overflow = HttpError(400, {"message": "prompt is too long: 1200000 tokens > 1000000 maximum"})
    no_credit = HttpError(400, {"message": "Your credit balance is too low to access the Anthropic API."})
    spend_limit = HttpError(400, {"message": "You have reached your specified API usage limits."})
    unsupported = HttpError(404, {"type": "not_found_error", "message": f"model: {HAIKU}"})

    def __init__(self, scratch, model):
        super().__init__(scratch, model)
        scratch.claude_home.mkdir()
        self.env = claude_env(model)

    def says(self, text, tokens=None):
        reply = messages.Reply([messages.say(text)])
        reply.tokens = tokens or reply.tokens
        return reply

    def runs(self, command, **options):
        return messages.Reply([messages.shell(command, **options)])

    def calls(self, tool, **arguments):
        return messages.Reply([messages.tool(tool, **{k: str(v) for k, v in arguments.items()})])

    def answers(self, value):
        return self.calls("StructuredOutput", **value)

    def effort(self, request):
        return request.body["output_config"]["effort"]

    def printed(self, request):
        return "\n".join(request.tool_outputs)


def name_of(process):
    """None once it has ended."""
    try:
        return process.name() if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.Error:
        return None
