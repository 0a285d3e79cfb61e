"""What a decision's preview warns of, and when two decisions are the same work."""

from dataclasses import replace
from datetime import date

import pytest

from thread_replay.api.previews import ReplayRequest
from thread_replay.demo.scratch import Scratch
from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.planning.planner import Planner
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.records.plans import Plan, RecentSpend
from thread_replay.records.tasks import Reference, Task
from thread_replay.records.work import FIRST_DRAWN, changes, work_digest
from thread_replay.replay.decide.terms import set_terms
from thread_replay.replay.design import Design, Options, Sampling
from thread_replay.rewind.tasks import Rewound
from thread_replay.settings import Settings
from thread_replay.storage.store import Store
from thread_replay.verdict.forecasts import fewest_tasks, likely_tasks

FEWEST, LIKELY = fewest_tasks(0.2, 1), likely_tasks(0.2, 1)


def decision(turns, threads=1000, spare=0, model="cheap"):
    """A design of these turns, dealt out over so many threads."""
    tasks = [Task(id=f"t{n}", title="", thread=str(n % threads), reference=Reference(basis="edits")) for n in turns]
    options = Options(margin=0.2, strategy="cheapest_first", usual=[], sampling=Sampling(used="gpt-5.6-sol"))
    spend = {"until": date(2026, 1, 31), "total_usd": 100, "alike_usd": 50, "lower_bound": False}
    scope = RecentSpend(**spend, sampled=True, spare_tasks=spare)
    contender = Contender(model=ModelChoice(name=model, effort="low"))
    return Design([contender], [Rewound(task, []) for task in tasks], 1, options, [], [], scope)


def plan_of(design):
    limits = {"cap_usd": 1, "run_seconds": 1, "allowance_share": 1, "prices": {}, "accounts": []}
    return Plan(mode="replay", title="", tasks=design.tasks, runs=design.runs(), recent_spend=design.scope, **limits)


@pytest.mark.parametrize(
    ("design", "notices"),
    [
        (decision(range(LIKELY)), []),
        (decision(range(LIKELY), threads=2), [("few_threads", "commits")]),
        (decision(range(LIKELY - 1), spare=1), [("needs_extension", "margin")]),
        (decision(range(LIKELY - 2), spare=1), [("history_short", "commits")]),
        (decision(range(FEWEST - 1)), [("history_too_short", "commits")]),
        (replace(decision(range(3), spare=LIKELY), is_cut_short=True), [("preview_again", "decide")]),
    ],
)
def test_the_preview_says_why_its_turns_may_not_decide(tmp_path, design, notices):
    scratch = Scratch(tmp_path, tmp_path / "no-codex")
    catalog = Catalog({"codex": scratch.codex_home, "claude": scratch.home / "none"}, scratch.state / "cache")
    planner = Planner(scratch.client().caller, Settings(), PriceBook({}), {}, catalog, Store(scratch.state))
    plan = plan_of(design)

    set_terms(plan, design, ReplayRequest(decide=True), planner)

    assert [(notice.code, notice.action.argument) for notice in plan.briefing.caveats] == notices


def test_decisions_are_the_same_work_if_their_first_tasks_are():
    first = plan_of(decision(range(20)))
    later_differ = plan_of(decision([*range(FIRST_DRAWN), 77, 78]))
    first_differ = plan_of(decision([*range(FIRST_DRAWN - 1), *range(FIRST_DRAWN, 20)]))
    other_model = plan_of(decision(range(20), model="other"))

    assert work_digest(first) == work_digest(later_differ)
    assert changes(first, later_differ)  # a key still covers every task
    assert work_digest(first) not in (work_digest(first_differ), work_digest(other_model))


def test_picked_tasks_are_the_same_work_only_if_all_are():
    one, other = (plan_of(replace(decision(range(count)), scope=None)) for count in (20, 21))
    assert work_digest(one) != work_digest(other)
