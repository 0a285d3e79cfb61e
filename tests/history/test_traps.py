"""Each reported way to misread a transcript."""

import json
from dataclasses import asdict

import pytest

from tests.support.corpus import CASES, DATA, add_history, thread_id
from tests.support.rewinding import PRICES, catalog_of
from tests.support.transcripts import Claude, Clock, Codex
from thread_replay.history.pricing import cost_of
from thread_replay.records.tokens import Tokens


def read(transcript):
    name = transcript.save()
    thread = catalog_of(transcript.scratch).thread(name)
    return [turn.prompt for turn in thread.turns], cost_of(thread, PRICES)


@pytest.mark.parametrize("windows", [False, True], ids=["as written", "with CRLF, a BOM and blank lines"])
@pytest.mark.parametrize("case", CASES)
def test_case(home, case, windows):
    add_history(home, DATA / "cases" / case)
    for path in home.home.rglob("*.jsonl"):
        data = path.read_bytes().replace(b"@PAD@", b"x" * 20_000_000)
        path.write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n \r\n") if windows else data)
    truths = json.loads((DATA / "cases" / case / "expected.json").read_text())["threads"]
    catalog = catalog_of(home)
    entries = {entry.id: entry for entry in catalog.entries()}
    assert (entries.keys(), catalog.problems()) == ({truth["id"] for truth in truths}, [])
    for truth in truths:
        thread, entry = catalog.thread(truth["id"]), entries[truth["id"]]
        cost = cost_of(thread, PRICES)
        assert [turn.prompt for turn in thread.turns] == truth["prompts"]
        assert [turn.prompt for turn in thread.inherited] == truth.get("inherited_prompts", [])
        assert {t.prompt: t.sent for t in thread.turns if t.sent != t.prompt} == truth.get("expanded_commands", {})
        tokens = {model: asdict(count) for model, count in cost.tokens.items()}
        assert (tokens, thread.seconds) == (truth.get("tokens", tokens), truth.get("seconds", thread.seconds))
        assert (entry.source, entry.cost_usd) == (truth["source"], pytest.approx(truth.get("cost_usd", cost.usd)))
        assert (entry.cost_basis == "unknown") == (not tokens)


@pytest.mark.parametrize(("last_stop", "basis"), [("end_turn", "priced"), (None, "lower_bound")])
def test_claude_partial_output(home, last_stop, basis):
    thread = Claude(home).prompt("Go.")
    for output, stop in ((2, None), (90, last_stop), (40, None)):
        thread.reply(usage={"output_tokens": output}, id="one", stop_reason=stop)
    _, cost = read(thread)
    assert (cost.tokens, cost.basis) == ({Claude.MODEL: Tokens(input=100, output=90)}, basis)


def test_claude_gateway_same_id(home):
    thread = Claude(home).prompt("Go.").reply(id="same").reply(id="same", usage={"input_tokens": 250})
    assert read(thread)[1].tokens == {Claude.MODEL: Tokens(input=350, output=20)}
    assert read(Claude(home).prompt("Another.").reply(id="same"))[1].tokens[Claude.MODEL].input == 100


def test_claude_compaction(home):
    thread = Claude(home).prompt("Before.").reply()
    thread.row("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=thread.leaf)
    prompts, cost = read(thread.prompt("A summary.", isCompactSummary=True).prompt("After.").reply())
    assert (prompts, cost.basis) == (["Before.", "After."], "lower_bound")


def test_claude_advisor_iterations(home):
    iterations = [
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
        {"type": "advisor_message", "model": "claude-opus-4-8", "input_tokens": 700, "output_tokens": 70},
    ]
    thread = Claude(home).prompt("Go.")
    _, cost = read(
        thread.reply(id="one", usage={"iterations": iterations}).reply(id="one", usage={"iterations": iterations})
    )
    assert cost.tokens == {Claude.MODEL: Tokens(input=100, output=10), "claude-opus-4-8": Tokens(input=700, output=70)}


def test_claude_missing_and_circular_parents(home):
    thread = Claude(home).prompt("One.").reply().prompt("Two.", parentUuid="gone").reply()
    thread.rows[0]["parentUuid"] = thread.leaf
    assert read(thread)[0] == ["One.", "Two."]


def test_claude_prompts_among_reminders_and_other_senders(home):
    thread = Claude(home).prompt("<system-reminder>Mind.</system-reminder>\nTyped.").reply()
    thread.prompt("A job ended.", origin={"kind": "task-notification"}).prompt("<command-name>/clear</command-name>")
    thread.prompt("<local-command-caveat>Next.</local-command-caveat>", isMeta=True)
    assert read(thread)[0] == ["Typed."]


def test_a_claude_subagent_counts_once_and_makes_a_lower_bound_when_it_is_gone(home):
    thread, helper = Claude(home).prompt("Go.").tool("Task", {}), Claude(home).reply(model="claude-haiku-4-5")
    assert read(thread)[1].basis == "lower_bound"
    thread.row("progress", data={"message": helper.rows[0]})
    thread.path.with_name("agent-1.jsonl").write_text(json.dumps(helper.rows[0] | {"sessionId": thread.id}))
    _, cost = read(thread)
    assert (cost.basis, cost.tokens["claude-haiku-4-5"]) == ("priced", Tokens(input=100, output=10))


@pytest.mark.parametrize("parent_has_total", [True, False])
def test_a_claude_forks_total_loses_its_parents_or_is_shared(home, parent_has_total):
    add_history(home)
    for path in home.claude_home.rglob("*.jsonl"):
        lines = path.read_text().replace("claude-opus-4-8", "unpriced").splitlines()
        is_dropped = path.stem == thread_id("claude-question") and not parent_has_total
        path.write_text("\n".join(line for line in lines if not (is_dropped and '"cost-state"' in line)))
    cost = cost_of(catalog_of(home).thread(thread_id("claude-fork")), PRICES)
    assert (cost.basis, cost.usd) == (("reported", pytest.approx(0.111455)) if parent_has_total else ("shared", None))


def test_codex_inherited_total(home):
    assert read(Codex(home).prompt("Go.").reply(inherited=5_000).reply())[1].tokens[Codex.MODEL].input == 200


@pytest.mark.parametrize(
    ("torn", "basis"), [('{"type":"response_item","pay', "priced"), ('{"payload":{"type":"token_count"', "lower_bound")]
)
def test_codex_torn_lines(home, torn, basis):
    thread = Codex(home).prompt("One.").reply().prompt("Two.").reply()
    thread.save()
    lines = thread.path.read_text().splitlines()
    thread.path.write_text("\n".join([*lines[:6], torn, *lines[6:]]))
    catalog = catalog_of(home)
    assert [(entry.turns, entry.cost_basis) for entry in catalog.entries()] == [(2, basis)]
    assert catalog.problems() == catalog.thread(thread.id).problems
    assert "line 7" in catalog.problems()[0]


def test_rows_that_share_a_line(home):
    thread = Claude(home).prompt("One.").reply().prompt("Two.").reply()
    thread.save()
    thread.path.write_text(thread.path.read_text().replace("}\n{", "}{", 2))
    catalog = catalog_of(home)
    assert ([entry.turns for entry in catalog.entries()], catalog.problems()) == ([2], [])
    assert len(catalog.thread(thread.id).requests) == 2


def test_a_codex_rollback_drops_the_prompt_and_keeps_the_cost(home):
    thread = Codex(home).prompt("One.").reply().prompt("Oops.").reply().event("thread_rolled_back", num_turns=1)
    prompts, cost = read(thread.prompt("Open tabs: a.py\n## My request for Codex:\nTwo.\n").reply())
    assert (prompts, cost.tokens[Codex.MODEL].input) == (["One.", "Two."], 300)


def test_a_codex_fork_whose_parent_is_gone(home):
    add_history(home)
    for name in ("codex-legacy", "codex-person-commits"):
        next(home.codex_home.rglob(f"*{thread_id(name)}.jsonl")).unlink()
    copying, pointing = (catalog_of(home).thread(thread_id(name)) for name in ("codex-legacy-fork", "codex-fork"))
    assert (len(copying.inherited), len(copying.turns), cost_of(copying, PRICES).tokens["gpt-5.5"].output) == (
        2,
        1,
        985,
    )
    assert "conversation is gone" in pointing.problems[0]


def test_codex_subagents_copies_and_our_own_workers_are_not_listed(home):
    clock = Clock()
    root = Codex(home, clock=clock).prompt("Go.").reply()
    child = Codex(home, clock=clock, source={"subagent": {"thread_spawn": {"parent_thread_id": root.save()}}})
    Codex(home, clock=clock, parent_thread_id=child.prompt("Help.").reply().save()).prompt("Help me.").reply().save()
    Codex(home, source={"subagent": "review"}).prompt("Review.").reply().save()
    Codex(home, originator="thread_replay").prompt("Work.").reply().save()
    root.path.with_name(f"rollout-copy-{root.id}.jsonl").write_bytes(root.path.read_bytes())
    prompts, cost = read(root)
    assert (prompts, cost.tokens[Codex.MODEL].input) == (["Go."], 300)
    assert [entry.id for entry in catalog_of(home).entries()] == [root.id]
