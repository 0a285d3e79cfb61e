"""What a thread cost at the tier that served it, and what its replay is expected to use."""

import pytest

from tests.support.rewinding import PRICES, catalog_of, rewound
from tests.support.transcripts import Claude, Clock, Codex
from thread_replay.history.pricing import cost_of

STANDARD, PRIORITY, FLEX = 0.0008, 0.002, 0.0004  # a reply of gpt-5.5
PATCH = "x = 1\n" * 5_000


def cost(transcript):
    name = transcript.save()
    found = cost_of(catalog_of(transcript.scratch).thread(name), PRICES)
    return pytest.approx(found.usd), found.basis


def at_tier(thread, tier):
    return thread.event("thread_settings_applied", thread_settings={"service_tier": tier} if tier else {})


def test_a_codex_tier_holds_until_the_next_and_a_usage_record_outranks_it(home):
    thread = Codex(home).prompt("Go.").reply()
    for tier in ("priority", None, "fast", "flex"):
        at_tier(thread, tier).prompt("More.").reply().reply()
    usage = {"input_tokens": 100, "output_tokens": 10}
    thread.prompt("Last.").line("token_usage_record", usage=usage, service_tier="default")
    assert cost(thread) == (4 * STANDARD + 4 * PRIORITY + 2 * FLEX, "priced")


def test_a_codex_subagent_has_its_parents_tier(home):
    clock = Clock()
    root = at_tier(Codex(home, clock=clock), "priority").prompt("Go.").reply()
    Codex(home, clock=clock, parent_thread_id=root.id).prompt("Help.").reply().save()
    assert cost(root) == (2 * PRIORITY, "priced")


@pytest.mark.parametrize(
    ("model", "usage", "expected"),
    [
        ("claude-opus-4-8", {"speed": "standard", "service_tier": "standard"}, (0.00075, "priced")),
        ("claude-opus-4-8", {"speed": "fast", "service_tier": "standard"}, (0.0015, "priced")),
        ("us.anthropic.claude-opus-4-8-v1", {"speed": "fast"}, (0.0015, "priced")),
        ("claude-sonnet-4-6", {"speed": "fast"}, (0.00045, "lower_bound")),
    ],
)
def test_claude_fast_mode(home, model, usage, expected):
    assert cost(Claude(home).prompt("Go.").reply(model=model, usage=usage)) == expected


def test_a_total_under_another_spelling_still_covers_the_thread(home):
    thread = Claude(home).prompt("Go.").reply(model="anthropic/claude-sonnet-4.6", stop_reason=None)
    usage = {"claude-sonnet-4-6[1m]": {"inputTokens": 100, "outputTokens": 900}}
    assert cost(thread.row("cost-state", totalCostUSD=0.5, modelUsage=usage)) == (0.5, "reported")
    task = rewound(home, thread.id)
    assert (task.original_model, task.usage[0].output) == ("claude:claude-sonnet-4-6", 900)


def test_a_task_names_its_tier_and_explains_automatic_approval_reviews(home):
    root = at_tier(Codex(home), "priority").prompt("Go.").reply()
    reviewer = Codex(home, parent_thread_id=root.save(), source={"subagent": {"other": "guardian"}})
    at_tier(reviewer, None).prompt("Allow it?").line("turn_context", model="codex-auto-review").reply().save()
    found = rewound(home, root.id)
    said = " ".join(check.text for check in found.task.checks)
    assert "priority tier, and replays use the standard tier" in said and "answers Codex's approval requests" in said
    assert (cost(root), len(found.usage)) == ((PRIORITY, "lower_bound"), 1)


@pytest.mark.parametrize("stop_reason", [None, "tool_use"])
def test_claude_output_is_expected_to_be_what_was_evidently_written(home, stop_reason):
    call = {"type": "tool_use", "id": "a", "name": "Write", "input": {"file_path": "a.py", "content": PATCH}}
    thread = Claude(home).prompt("Go.").reply([call], stop_reason=stop_reason).reply(usage={"output_tokens": 7})
    assert cost(thread)[1] == "lower_bound"
    large, small = rewound(home, thread.id).usage
    assert len(PATCH) / 4 < large.output < len(PATCH) / 2 and small.output == 7


@pytest.mark.parametrize(("content", "expected"), [(PATCH, 12_002), ("x = 1\n", 10)], ids=["large", "small"])
def test_codex_output_is_expected_to_cover_its_edits(home, content, expected):
    thread = Codex(home).prompt("Go.").change("a.py", type="add", content=content).reply()
    assert [tokens.output for tokens in rewound(home, thread.save()).usage] == [expected]
