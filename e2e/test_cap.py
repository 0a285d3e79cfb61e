"""The cap and the allowance, judged by the model server's own count."""

import base64
import json
import os
import signal
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from tests.support import messages
from tests.support.agents import HAIKU, claude_env
from tests.support.corpus import SIMPLE
from tests.support.files import serving
from tests.support.scripts import output_of, output_only
from tests.support.team import Leader, crew, role, says
from tests.support.world import CHEAP, DEAR, Gate, until
from thread_replay.demo.responses import Reply, in_order, js, say, usage
from thread_replay.errors import Refusal
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price

PRICE = Price(input=1, cache_read=0.1, output=10)  # a large request costs $0.30
SMALL, HUGE = Tokens(input=3_000, output=100), Tokens(input=200_000, output=100)
EFFORTS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high")]


@pytest.fixture(autouse=True)
def round_prices(world):
    rates = "input = 1\ncache_read = 0.1\noutput = 10\n"
    world.configure("".join(f'[prices."{model}"]\n{rates}' for model in (CHEAP, DEAR, HAIKU)))


class Endless:
    """A model that never stops, and bills every request, whether or not it is cut off."""

    def __init__(self, tokens):
        self.tokens, self.bills, self.last_at = tokens, [], time.monotonic()

    def codex(self, request):
        tokens = self._bill()
        counts = usage(tokens.all_input, tokens.cache_read, 0, tokens.output, 0)
        return Reply([js("text('again')")], usage=counts, delay=0.2)

    def claude(self, request):
        return messages.Reply([messages.tool("Glob", pattern="*.md")], self._bill())

    def _bill(self):
        self.bills.append(PRICE.of_request(tokens := self.tokens))
        self.last_at = time.monotonic()
        return tokens


def assert_the_cap_held(status, model):
    assert status.state == "capped"
    assert status.counts["failed"] == 0
    assert sum(model.bills[:-1]) <= status.cap_usd < status.spent_usd
    assert sum(model.bills) - 1e-9 <= status.spent_usd


@pytest.mark.parametrize(("cap", "at_once"), [(1, 1), (6, 8)])
def test_when_every_request_jumps_in_size_the_bill_passes_the_cap_by_one(world, cap, at_once):
    model = Endless(SMALL)
    gate = world.model.script = Gate(model.codex, holds=lambda request: request.index == 1)
    preview = world.preview(threads=SIMPLE, models=EFFORTS[:2], cap_usd=cap)
    assert (preview.concurrency, f"the worst case is ${cap}.30" in preview.overshoot) == (at_once, True)
    world.start(preview)
    until(lambda: gate.waiting == at_once)
    assert world.call("status").counts["running"] == at_once

    model.tokens = HUGE
    gate.open()
    status = world.finish()

    assert_the_cap_held(status, model)
    assert status.reported_usd <= sum(model.bills) + 1e-9
    assert status.assumed_usd <= at_once * PRICE.of_request(HUGE) + 1e-9, "one request for each run that was cut off"


def test_while_the_controller_is_paused_both_agents_stop_by_themselves(world):
    model = Endless(Tokens(input=100_000, cache_read=50_000, output=100))
    world.model.script = codex = Gate(model.codex)
    with messages.ScriptedMessages(claude := Gate(model.claude)) as anthropic:
        world.env |= claude_env(anthropic)
        world.start(models=[*EFFORTS[:2], f"claude:{HAIKU}"], cap_usd=4)
        until(lambda: (codex.waiting, claude.waiting) == (2, 1))

        os.kill(controller := world.controller_pid(), signal.SIGSTOP)
        codex.open()
        claude.open()
        until(lambda: sum(model.bills) > 4 or (len(model.bills) > 3 and time.monotonic() - model.last_at > 3))
        unwatched = sum(model.bills)
        os.kill(controller, signal.SIGCONT)
        status = world.finish()

    assert unwatched <= 4
    assert_the_cap_held(status, model)


def test_cached_input_which_codex_does_not_count_is_capped_too(world):
    model = Endless(Tokens(input=100, cache_read=200_000, output=10))
    world.model.script = model.codex

    assert_the_cap_held(world.replay(cap_usd=0.3), model)


def test_a_model_that_reports_no_usage_is_unknown_not_free_and_is_still_capped(world):
    world.model.script = in_order(Reply([js("text('again')")], usage=None))

    status = world.replay()

    assert (status.state, status.unpriced_runs, status.runs[0].cost_usd) == ("capped", 1, None)
    assert (status.reported_usd, status.spent_usd > 0) == (0, True)


def test_a_run_that_does_not_fit_is_not_started(world):
    preview = world.preview(cap_usd=0.001)
    assert "below the estimate" in " ".join(preview.caveats)

    status = world.finish(world.start(preview))

    assert (status.state, status.counts["skipped"], world.model.requests) == ("capped", 1, [])


def test_no_run_starts_once_the_allowance_is_mostly_used(world):
    def script(request):
        bucket = "codex-images" if len(world.model.requests) == 1 else "codex"  # the first is no concern of ours
        headers = {f"x-{bucket}-primary-used-percent": "85", f"x-{bucket}-primary-window-minutes": "300"}
        return Reply([say("Done.")], usage=output_only(1), headers=headers)

    world.model.script = script
    one_at_a_time = world.preview().estimate_usd * 1.5

    status = world.replay(models=EFFORTS, cap_usd=one_at_a_time)

    assert (status.state, [run.state for run in status.runs]) == ("capped", ["done", "done", "skipped"])
    assert "85% of the subscription's allowance" in status.problems[0]


@contextmanager
def subscribed(world, usage):
    """A ChatGPT login whose backend reports this usage."""
    claims = {
        "email": "dev@example.com",
        "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"},
    }
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "unused", "account_id": "a"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    (world.scratch.codex_home / "auth.json").write_text(json.dumps(login))
    account = {"id": "a", "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"}
    (world.home / "site/api/codex/accounts").mkdir(parents=True)
    (world.home / "site/api/codex/accounts/check").write_text(json.dumps({"accounts": [account]}))
    (world.home / "site/api/codex/usage").write_text(json.dumps({"plan_type": "plus", **usage}))
    with serving(world.home / "site") as address:
        world.configure_codex(top=f'chatgpt_base_url = "{address}"', provider="requires_openai_auth = true\n")
        yield


def used(percent):
    window = {"used_percent": percent, "limit_window_seconds": 18000, "reset_after_seconds": 60, "reset_at": 2 * 10**9}
    return {"rate_limit": {"allowed": True, "limit_reached": False, "primary_window": window}}


def test_a_subscription_shows_the_allowance_of_the_model_and_a_low_one_starts_nothing(world):
    own = {"limit_name": DEAR.upper(), "metered_feature": "codex_one", **used(97)}
    unrelated = {"limit_name": "Images", "metered_feature": "codex_two", **used(95)}

    with subscribed(world, {**used(10), "additional_rate_limits": [own, unrelated]}):
        cheap, both = world.preview(), world.preview(models=[CHEAP, DEAR])
        with pytest.raises(Refusal, match="97% of the allowance"):
            world.start(both)

    assert [each.providers[0].allowance_left for each in (cheap, both)] == pytest.approx([0.9, 0.03])
    assert "allowance, not dollars" in " ".join(cheap.caveats)
    assert world.model.requests == []


def test_a_plan_that_pays_with_credits_says_so(world):
    with subscribed(world, {"credits": {"has_credits": True, "unlimited": False, "balance": "250"}}):
        preview = world.preview()

    assert (preview.providers[0].allowance_left, preview.providers[0].credits) == (None, "250 credits")
    assert "pays with 250 credits" in " ".join(preview.caveats)
    assert "not dollars" not in " ".join(preview.caveats)


def test_a_team_worker_goes_on_past_its_own_limit_in_the_same_thread(world):
    dear = usage(input=200_000, cached=0, cache_write=0, output=20_000)  # $0.40, of a limit of about $1.40
    steps = [Reply([js(f"text('step' + {number})")], usage=dear) for number in range(3)]
    world.model.script = crew(one=[*steps, says("One is done.")], two=[says("Two is done.")])
    leader = Leader(world)
    leader.start(role("one"), role("two"), cap_usd=4)

    status = leader.sees(one="reported", two="reported")

    requests = leader.requests_of("one")
    assert (len(requests), len({request.thread_id for request in requests})) == (4, 1)
    assert all(f"step{number}" in output_of(requests[-1]) for number in (0, 2))
    assert status.spent_usd == pytest.approx(1.2, abs=0.01)
    events = (world.state / "batches" / status.batch / "runs" / status.runs[0].id / "events.jsonl").read_text()
    assert '"paused"' in events
