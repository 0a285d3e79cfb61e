"""The cap and the allowance, judged by the model server's own count."""

import base64
import json
from datetime import UTC, datetime

import pytest

from tests.support.corpus import SIMPLE
from tests.support.files import serving
from tests.support.scripts import output_only
from tests.support.world import CHEAP, Gate, until
from thread_replay.demo.responses import Reply, in_order, js, say
from thread_replay.errors import Refusal

USD_PER_TOKEN = 1e-5
EFFORTS = [f"{CHEAP}@{effort}" for effort in ("low", "medium", "high")]


@pytest.fixture(autouse=True)
def only_output_costs(world):
    world.configure(f'[prices."{CHEAP}"]\ninput = 0\noutput = {USD_PER_TOKEN * 1e6}\n')


class Endless:
    """A model that never stops, and bills every request, whether or not it is cut off."""

    def __init__(self, tokens):
        self.tokens, self.bills = tokens, []

    def __call__(self, request):
        tokens = self.tokens(request)
        self.bills.append(tokens * USD_PER_TOKEN)
        return Reply([js("text('again')")], usage=output_only(tokens), delay=0.3)


@pytest.mark.parametrize(("threads", "models", "cap"), [(SIMPLE, EFFORTS, 0.3), (SIMPLE[:1], EFFORTS[:1], 0.06)])
def test_steady_spend_ends_within_five_percent_of_the_cap(world, threads, models, cap):
    runs = len(threads) * len(models)
    model = Endless(lambda request: 500)
    gate = world.model.script = Gate(model)
    world.start(threads=threads, models=models, cap_usd=cap)
    until(lambda: gate.waiting == min(runs, 8))
    gate.open()

    status = world.finish()

    assert status.state == "capped"
    assert (status.counts["stopped"], status.counts["skipped"]) == (min(runs, 8), max(runs - 8, 0))
    assert cap / 2 < sum(model.bills) <= cap * 1.05
    assert status.spent_usd >= sum(model.bills)


def test_a_sudden_dear_request_overshoots_by_no_more_than_those_in_flight(world):
    model = world.model.script = Endless(lambda request: 100_000 if request.index == 2 else 100)

    status = world.replay(cap_usd=0.2)

    assert status.state == "capped"
    assert len(model.bills) <= 4  # up to the dear one, and the one that Codex sent before we could react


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
    headers = {"x-codex-primary-used-percent": "85", "x-codex-primary-window-minutes": "300"}
    world.model.script = in_order(Reply([say("Done.")], usage=output_only(1), headers=headers))
    one_at_a_time = world.preview().estimate_usd * 1.5

    status = world.replay(models=EFFORTS, cap_usd=one_at_a_time)

    assert (status.state, [run.state for run in status.runs]) == ("capped", ["done", "skipped", "skipped"])
    assert "85% of the subscription's allowance" in status.problems[0]


def test_a_subscription_shows_its_allowance_and_a_low_one_starts_nothing(world):
    claims = {
        "email": "dev@example.com",
        "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"},
    }
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "unused", "account_id": "a"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
    (world.scratch.codex_home / "auth.json").write_text(json.dumps(login))
    window = {"used_percent": 90, "limit_window_seconds": 18000, "reset_after_seconds": 60, "reset_at": 2_000_000_000}
    usage = {"plan_type": "plus", "rate_limit": {"allowed": True, "limit_reached": False, "primary_window": window}}
    account = {"id": "a", "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"}
    (world.home / "site/api/codex/accounts").mkdir(parents=True)
    (world.home / "site/api/codex/accounts/check").write_text(json.dumps({"accounts": [account]}))
    (world.home / "site/api/codex/usage").write_text(json.dumps(usage))

    with serving(world.home / "site") as address:
        world.configure_codex(top=f'chatgpt_base_url = "{address}"', provider="requires_openai_auth = true\n")
        preview = world.preview()
        with pytest.raises(Refusal, match="90% of the allowance"):
            world.start(preview)

    assert (preview.providers[0].login, preview.providers[0].allowance_left) == ("subscription", pytest.approx(0.1))
    assert "allowance, not dollars" in " ".join(preview.caveats)
    assert world.model.requests == []
