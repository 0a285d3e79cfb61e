"""What the index knows of each turn, and the spend and allowance that follow from it."""

from datetime import UTC, datetime

import pytest

from tests.support.rewinding import PRICES, catalog_of
from tests.support.transcripts import EPOCH, Claude, Clock, Codex
from thread_replay.history.filters import in_repo
from thread_replay.history.pricing import cost_of
from thread_replay.history.spending import estimate_allowance, spending

SONNET, GPT = 0.00045, 0.0008  # one reply of each


def entries(*transcripts):
    for transcript in transcripts:
        transcript.save()
    return catalog_of(transcripts[0].scratch).entries()


def test_spend_by_model_and_effort_and_the_turns_that_edit(home):
    clock = Clock()
    claude = Claude(home, clock=clock).prompt("Old.").create("a.py", "a")
    since = datetime.fromtimestamp(clock.seconds + 1, UTC)
    claude.prompt("Ask.").bash("cat a.py > /dev/null").prompt("Edit.").bash("sed -i s/a/b/ a.py")
    for row in claude.rows:
        row["effort"] = "high"
    codex = Codex(home, home.home / "other", clock).prompt("Ask.").reply().prompt("Edit.")
    codex.line("turn_context", model=Codex.MODEL, effort="low").change("b.py", type="add", content="b").reply().reply()
    found = entries(claude, codex)

    spent = spending(found, since)

    assert (spent.usd, spent.is_lower_bound) == (pytest.approx(2 * SONNET + 3 * GPT), False)
    assert [(each.model, each.effort, each.usd) for each in spent.by_model] == [
        ("gpt-5.5", "low", pytest.approx(2 * GPT)),
        ("claude:claude-sonnet-4-6", "high", pytest.approx(2 * SONNET)),
        ("gpt-5.5", None, pytest.approx(GPT)),
    ]
    assert [turn.id for turn in spent.candidates] == [f"{codex.id}:2", f"{claude.id}:3"]
    here = in_repo(found, str(home.repo), home.client().caller)
    assert [turn.id for turn in spending(here, None).candidates] == [f"{claude.id}:3", f"{claude.id}:1"]


def test_an_unknown_cost_is_not_zero(home):
    thread = Codex(home).prompt("Go.").line("turn_context", model="unheard-of").change("a", type="add").reply()
    spent = spending(entries(thread), None)
    assert (spent.usd, spent.is_lower_bound, spent.by_model[0].usd, spent.candidates[0].cost_usd) == (
        (None, True, None, None)
    )


def test_a_turn_pays_for_its_subagent_but_not_for_a_rewound_turn_or_another_turns_compaction(home):
    thread = Claude(home).prompt("One.").reply()
    kept = thread.leaf
    thread.reply().rows[-1].update(isSidechain=True, agentId="helper")
    thread.leaf = kept
    thread.prompt("Rewound.").reply().leaf = kept
    kept = thread.prompt("Two.").reply().leaf
    thread.reply().rows[-1].update(isSidechain=True, agentId="helper")
    thread.leaf = kept
    thread.prompt("A summary.", isCompactSummary=True)
    [entry] = entries(thread)
    whole = catalog_of(home).thread(thread.id)

    costs = [cost_of(whole.between(n, n + 1), PRICES) for n in (0, 1)]

    assert [(cost.usd, cost.basis) for cost in costs] == [
        (pytest.approx(3 * SONNET), "priced"),
        (pytest.approx(SONNET), "lower_bound"),
    ]
    assert [turn.cost_usd for turn in entry.turn_entries] == [cost.usd for cost in costs]
    assert spending([entry], None).usd == pytest.approx(5 * SONNET)


def metered(thread, *percents, week=0, **fields):
    """A turn with one request for each reading of the weekly window."""
    thread.prompt("Go.")
    for percent in percents:
        hours = {"used_percent": 50, "window_minutes": 300, "resets_at": EPOCH}
        days = {"used_percent": percent, "window_minutes": 10_080, "resets_at": EPOCH + week * 604_800}
        thread.reply().rows[-1]["payload"]["rate_limits"] = {"primary": hours, "secondary": days, **fields}
    return thread


def test_the_allowance_leaves_out_work_done_elsewhere_and_on_other_plans_and_limits(home):
    thread = metered(Codex(home), 0, 50, plan_type="free")
    metered(thread, 10, 12, 14)
    metered(thread, 15, 16)
    metered(thread, 60, 62)
    metered(thread, 0, 90, limit_id="another_model")
    metered(thread, 1, 2, 3, week=1)
    allowance = estimate_allowance(entries(thread))
    assert (allowance.usd, allowance.days) == (pytest.approx(100 * GPT), 7)
    assert allowance.share(GPT) == pytest.approx(0.01)


@pytest.mark.parametrize("percents", [(), (3, 4, 6), (100, 100), ("much", "more")])
def test_too_few_readings_give_no_allowance(home, percents):
    assert estimate_allowance(entries(metered(Codex(home), *percents).reply())) is None


def test_an_empty_git_folder_above_a_thread_is_not_its_repository(home):
    (home.home / ".git").mkdir(parents=True)
    [entry] = entries(Claude(home).prompt("Ask.").reply())
    assert entry.repo == str(home.repo)
