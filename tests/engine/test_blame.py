"""Whose fault a run's end is, and which other runs it holds back."""

import shutil
import time
from types import SimpleNamespace

import anyio
import pytest

from tests.engine.test_queue import PRICE, plan_of
from tests.engine.test_selection import run_batch
from tests.support.machine import write
from thread_replay.agents.codex.sandbox import run_sealed
from thread_replay.agents.protocol import Activity, Allowance, Prompted, Used
from thread_replay.engine.context import BatchContext
from thread_replay.engine.conversations import Mishaps
from thread_replay.engine.scheduler import CONCURRENCY
from thread_replay.errors import Refusal, RunFailed
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.records.tokens import Tokens
from thread_replay.settings import Settings
from thread_replay.storage.store import Store
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.sandbox.seal import Seal

pytestmark = pytest.mark.anyio

MODELS = {
    "opus": ModelChoice(agent="claude", name="claude-opus-5", effort="low"),
    "older opus": ModelChoice(agent="claude", name="claude-opus-4", effort="low"),
    "haiku": ModelChoice(agent="claude", name="claude-haiku-5", effort="low"),
    "gpt": ModelChoice(name="gpt", effort="low"),
}
COMMAND, OUTPUT, RETRY = Activity("command", "make"), Activity("output", ""), Activity("retry", "Reconnecting")


def work_only(tasks, cap):
    plan = plan_of([(1, 1)] * tasks, cap)
    plan.runs = plan.work
    return plan


@pytest.mark.parametrize(
    ("news", "withdrawn"),
    [
        (RunFailed("quota", "Weekly limit.", family="opus"), {"opus", "older opus"}),
        (Allowance(0.9, "opus"), {"opus", "older opus"}),
        (RunFailed("quota", "Spend limit."), {"opus", "older opus", "haiku"}),
        (RunFailed("login", "Bad key."), {"opus", "older opus", "haiku"}),
        (Allowance(0.9), {"opus", "older opus", "haiku"}),
        (RunFailed("unavailable", "403", family="claude-opus-5"), {"opus"}),
        (RunFailed("provider", "503"), set()),
        (Allowance(0.5), set()),
    ],
)
async def test_a_limit_withdraws_only_the_waiting_runs_that_draw_on_it(tmp_path, news, withdrawn):
    plan, met = work_only(CONCURRENCY + len(MODELS), 1000), anyio.Event()
    plan.prices = {model.model: PRICE for model in MODELS.values()}
    for spec, model in zip(plan.runs, [*MODELS.values()] * 3, strict=True):
        spec.model = model

    async def perform(job):
        if job.spec.task != "0":
            await met.wait()
            return
        met.set()
        if isinstance(news, RunFailed):
            raise news
        job.observe(news)

    first, *others = (await run_batch(tmp_path, plan, perform=perform)).runs.values()

    active, waiting = others[: CONCURRENCY - 1], dict(zip(MODELS, others[CONCURRENCY - 1 :], strict=True))
    assert (first.state, first.counts_as_lost) == ("unknown" if isinstance(news, RunFailed) else "done", False)
    assert {run.state for run in active} == {"done"}
    assert {name for name, run in waiting.items() if run.state != "done"} == withdrawn


@pytest.mark.parametrize(("cap", "failure"), [(20, "runaway"), (3, None)])
async def test_a_run_that_ran_away_is_told_from_one_that_there_was_no_money_for(tmp_path, cap, failure):
    async def loop(job):
        while True:
            job.observe(Used(Tokens(output=1000)))
            if not job.limit.left_usd():
                await job.limit.renew()

    (run,) = (await run_batch(tmp_path, work_only(1, cap), perform=loop)).runs.values()

    assert (run.state, run.failure, run.cost_usd) == ("stopped", failure, cap)
    assert run.counts_as_lost == bool(failure)


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        ({10: COMMAND}, "timeout"),
        ({10: RETRY, 20: COMMAND}, "timeout"),
        ({10: COMMAND, 1700: OUTPUT}, "timeout"),
        ({10: COMMAND, 20: OUTPUT, 30: RETRY}, "network"),
        ({300: RETRY, 900: COMMAND}, "network"),
        ({10: COMMAND, 20: OUTPUT}, "network"),
    ],
)
def test_a_timeout_is_the_models_own_unless_the_provider_took_the_time(tmp_path, events, kind):
    now = 0
    mishaps = Mishaps(lambda: now, tmp_path)
    for second, event in ({0: Prompted("Go.")} | events).items():
        now = second
        mishaps.notice(event)
    now = 1800

    assert mishaps.timeout(1800).kind == kind


def test_a_timeout_after_the_machine_slept_is_not_the_models(tmp_path, monkeypatch):
    mishaps, an_hour_on = Mishaps(time.monotonic, tmp_path), time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_on)

    assert mishaps.timeout(1800).kind == "machine"


def test_a_full_disk_ends_the_run_but_its_mere_mention_does_not(tmp_path, monkeypatch):
    mishaps, disk = Mishaps(time.monotonic, tmp_path), SimpleNamespace(free=2**40)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    complaint = Activity("output", "cp: No space left on device")
    mishaps.notice(complaint)
    disk.free = 2**25

    with pytest.raises(RunFailed) as raised:
        mishaps.notice(complaint)

    assert raised.value.kind == "disk"


def context_with_codex(folder, script, model):
    plan = work_only(1, 10)
    plan.runs[0].model = model
    env = {"PATH": "/usr/bin:/bin", "CODEX_CLI_PATH": str(write(folder / "codex", script, executable=True))}
    caller = Caller(env=env, folder=folder, home=folder, config_file=folder / "config.toml")
    batch = Store(folder / "state").lay_out_batch("key", plan, None)
    return BatchContext(batch, caller, Settings(), anyio.CapacityLimiter(1))


async def test_a_sandbox_that_has_broken_since_the_start_stops_codex_models_but_not_others(tmp_path):
    codex, claude = (context_with_codex(tmp_path / n, "#!/bin/sh\nread l\n", MODELS[n]) for n in ("gpt", "opus"))

    for _ in range(2):
        with pytest.raises(RunFailed) as failure:
            await codex.access()
        assert failure.value.kind == "sandbox"
    access, workspace = await claude.access(), Workspace.empty(tmp_path / "private", tmp_path / "slot")
    assert not access.own_loopback
    with pytest.raises(Refusal) as refusal:  # so a test or an install does not run in it either
        await run_sealed(claude.caller, Seal(workspace, workspace.root, access), "true", 60)
    assert refusal.value.cause == access.codex_refusal.cause


async def test_a_run_that_is_stopped_while_it_tries_the_sandbox_leaves_that_to_the_next(tmp_path):
    tried = tmp_path / "tried"
    hangs_once = f"#!/bin/sh\nread l\n[ -e {tried} ] && exit\ntouch {tried}\nexec cat >/dev/null\n"
    context = context_with_codex(tmp_path, hangs_once, MODELS["gpt"])
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(context.access)
        while not tried.exists():
            await anyio.sleep(0.02)
        tasks.cancel_scope.cancel()

    with pytest.raises(RunFailed):
        await context.access()
