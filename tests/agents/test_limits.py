"""Either agent keeps to its run's limit by itself, and goes on where it was when it gets a new one."""

from dataclasses import replace

import anyio
import psutil
import pytest

from tests.support import messages
from tests.support.agents import name_of
from tests.support.world import until
from thread_replay.agents.codex.token_budget import TokenBudget
from thread_replay.agents.protocol import Lost, Spawned, Used
from thread_replay.demo.responses import usage
from thread_replay.records.tasks import Exchange, Prompt
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price

pytestmark = pytest.mark.anyio
SCHEMA = {"type": "object", "properties": {"winner": {"type": "string"}}, "required": ["winner"]}


class FewRequests:
    """A limit that covers a scripted request or two, and is renewed as often as it is asked."""

    def __init__(self, rig, usd):
        self.rig, self.usd, self.ceiling = rig, usd, usd
        self.requests_in_pauses = []

    def price_of(self, model):
        return Price(input=0, output=1e6 / 50)  # a dollar a request

    def left_usd(self):
        return max(self.ceiling - len(self.rig.used), 0)

    async def renew(self):
        before = len(self.rig.model.requests)
        await anyio.sleep(0.3)
        self.requests_in_pauses.append(len(self.rig.model.requests) - before)
        self.ceiling = len(self.rig.used) + self.usd


def process_of(rig):
    return psutil.Process(next(event.pid for event in rig.events if isinstance(event, Spawned)))


async def test_a_run_pauses_at_its_limit_and_goes_on_with_the_same_conversation(rig):
    steps = [*(rig.runs(f"echo step$((10+{number}))") for number in range(4)), rig.says("Done."), rig.says("Twice.")]
    rig.model.script = lambda request: steps[len(rig.model.requests) - 1]
    limit = FewRequests(rig, 2.5)

    async with rig.session(limit=limit, context=[Exchange(prompt="Earlier.", reply="Noted.")]) as session:
        replies = [await session.ask(Prompt(text=text)) for text in ("Count.", "Again.")]

    assert replies == ["Done.", "Twice."]
    assert set(limit.requests_in_pauses) == {0}
    assert len(rig.used) == len(rig.model.requests) == 6
    once = ["Earlier.", "Noted.", "Count.", "step10", *(f"10+{number}" for number in range(4)), '"Done."', "Again."]
    assert {text: rig.sent().count(text) for text in once} == dict.fromkeys(once, 1)
    assert not any(text in rig.sent() for text in ("USD budget", "turn_aborted"))
    # Codex 0.169 cannot be kept from naming its budget once, so it is given a number that means nothing.
    told = int(session.version.startswith("0.169."))
    assert rig.sent().count("weighted tokens") == rig.sent().count("1000000000000 weighted tokens") == told


async def test_usage_that_was_reported_but_not_yet_read_is_counted_at_a_stop(rig):
    rig.play(rig.runs("touch started; sleep 600"))

    with anyio.CancelScope() as scope:

        def stop_unread(event):
            rig.events.append(event)
            if getattr(event, "kind", None) == "command" or isinstance(event, Used):
                scope.cancel()

        async with rig.session(observe=stop_unread) as session:
            await session.ask(Prompt(text="Go."))

    assert len(rig.used) == len(rig.model.requests) == 1


@pytest.mark.parametrize("refusal", [b"HTTP/1.1 403 Forbidden\r\n\r\n", b"HTTP/1.0 404 Not Found\r\n\r\n", b""])
async def test_a_refused_websocket_handshake_costs_nothing(codex, refusal):
    class Refusing(codex.model.RequestHandlerClass):
        def do_GET(self):
            self.wfile.write(refusal)

    codex.model.RequestHandlerClass = Refusing
    websockets = "supports_websockets = true\nstream_max_retries = 2\n"
    (codex.scratch.codex_home / "config.toml").write_text(codex.model.config_toml() + websockets)
    codex.play(codex.says("Done."))

    assert await codex.ask() == "Done."
    assert any(getattr(event, "kind", None) == "retry" for event in codex.events)
    assert Lost() not in codex.events


async def test_a_codex_thread_that_was_compacted_goes_on_from_its_summary(codex):
    full = codex.runs("echo forgotten")
    full.usage = usage(input=400_000)
    steps = [full, codex.says("The summary."), *(codex.runs("echo later") for _ in range(2)), codex.says("Done.")]
    codex.model.script = lambda request: steps[len(codex.model.requests) - 1]
    limit = FewRequests(codex, 7)

    assert await codex.ask("Count.", limit=limit) == "Done."

    assert limit.requests_in_pauses == [0]
    assert len(codex.used) == len(codex.model.requests)
    assert [codex.sent().count(text) for text in ("Count.", "The summary.", "forgotten", "echo later")] == [1, 1, 0, 2]


def stored_threads(codex):
    return list(codex.scratch.codex_home.rglob("rollout-*"))


async def test_a_paused_codex_run_keeps_its_cache_key_and_leaves_no_thread(codex):
    codex.play(*(codex.runs("true") for _ in range(3)), codex.says("Done."))
    limit = FewRequests(codex, 2.5)

    async with codex.session(limit=limit, context=[Exchange(prompt="Earlier.", reply="Noted.")]) as session:
        limit.ceiling = 0  # so that it also pauses before its first turn
        assert await session.ask(Prompt(text="Go.")) == "Done."
        assert stored_threads(codex)

    assert len(limit.requests_in_pauses) > 1
    assert len({request.body["prompt_cache_key"] for request in codex.model.requests}) == 1
    assert codex.sent().count("Earlier.") == 1
    assert stored_threads(codex) == []


@pytest.mark.parametrize("reported", [0, 3])
async def test_requests_without_usage_are_still_counted_after_a_pause(codex, reported):
    def script(request):
        reply = codex.says("Done.") if request.index == 6 else codex.runs("sleep 0.2")
        return reply if request.index < reported else replace(reply, usage=None)

    codex.model.script, limit = script, FewRequests(codex, 2.5)

    assert await codex.ask(limit=limit) == "Done."
    assert limit.requests_in_pauses
    assert len(codex.used) + codex.events.count(Lost()) >= len(codex.model.requests)
    assert sum(map(bool, codex.used)) == reported


async def test_codex_may_pause_before_anything_was_said(codex):
    codex.play(codex.says("Done."))
    limit = FewRequests(codex, 5)

    async with codex.session(limit=limit) as session:
        limit.ceiling = 0
        assert await session.ask(Prompt(text="Go.")) == "Done."


async def test_a_codex_that_is_killed_leaves_no_thread(codex):
    codex.play(codex.says("Done."))

    async with codex.session(limit=FewRequests(codex, 5)) as session:
        await session.ask(Prompt(text="Go."))
        process_of(codex).kill()

    until(lambda: not stored_threads(codex), "the thread to be deleted")


async def test_codex_is_held_still_while_nobody_reads_its_usage(codex):
    def stall(event):
        codex.events.append(event)
        if isinstance(event, Used):
            until(lambda: process_of(codex).status() == psutil.STATUS_STOPPED, "Codex to be held")

    assert "step10" in await codex.output(codex.runs("echo step$((5+5))"), observe=stall)
    assert len(codex.used) == len(codex.model.requests) == 2


async def test_a_codex_that_goes_on_past_its_budget_is_paused_by_us(codex):
    def script(request):
        reply = codex.says("Done.") if limit.requests_in_pauses else codex.runs("true")
        reply.usage |= {"codex_rollout_budget_units": 1}  # Codex counts these in place of our weights
        return reply if len(codex.model.requests) < 6 else codex.says("Never paused.")

    codex.model.script, limit = script, FewRequests(codex, 1.9)

    assert await codex.ask(limit=limit) == "Done."
    assert len(codex.used) == 3


def test_the_budget_leaves_room_for_reading_the_last_request_from_the_cache():
    budget = TokenBudget(Price(input=10, cache_read=1, output=0))
    budget.count(Tokens(input=200_000))

    budget.begin(limit_usd=0.3)

    assert budget.granted_usd == pytest.approx(0.05)


async def test_claude_code_asks_again_after_a_compaction(claude):
    full = messages.Reply([messages.tool("Glob", pattern="*")], Tokens(input=990_000, output=5))
    look = claude.calls("Glob", pattern="*")
    claude.play(
        look, claude.calls("Glob", pattern="?"), full, claude.says("<summary>All.</summary>"), claude.says("Done.")
    )
    limit = FewRequests(claude, 4)

    assert await claude.ask(limit=limit) == "Done."

    assert (limit.requests_in_pauses, limit.ceiling) == ([0], 8)


async def test_claude_code_asks_before_it_insists_on_an_answer_but_not_once_it_has_one(claude):
    claude.play(claude.says("A wins."), claude.answers({"loser": "B"}), claude.answers({"winner": "A"}))
    limit = FewRequests(claude, 1)

    async with claude.session(limit=limit) as session:
        assert await session.ask(Prompt(text="Judge."), SCHEMA) == '{"winner": "A"}'

    assert (limit.requests_in_pauses, limit.ceiling) == ([0, 0], 3)


async def test_claude_code_takes_our_death_for_no_leave_to_go_on(claude):
    claude.play(claude.calls("Glob", pattern="*"))
    limit = FewRequests(claude, 1)

    with anyio.CancelScope() as scope:

        async def die():
            process = process_of(claude)
            await session._claude._stdin.aclose()
            await anyio.to_thread.run_sync(until, lambda: not name_of(process))
            scope.cancel()
            await anyio.sleep_forever()

        limit.renew = die
        async with claude.session(limit=limit) as session:
            await session.ask(Prompt(text="Go."))

    assert len(claude.model.requests) == 1
