"""Every sample thread, written by the real agents, against the truth that was recorded beside it."""

from dataclasses import asdict

import pytest

from tests.support.corpus import DATA, THREADS, add_history, add_repository, thread_id
from tests.support.rewinding import PRICES, catalog_of, rewound, tree_after
from thread_replay.demo.scratch import Scratch
from thread_replay.records.tokens import Tokens

NATIVE = [name for name, thread in THREADS.items() if thread["source"] != "imported"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("home with spacé").resolve(), "codex")
    add_repository(scratch)
    add_history(scratch)
    return scratch


def assert_start_and_patch(scratch, task, truth):
    assert task.baseline.commit == truth["start_commit"]
    assert task.reference.files == truth["changed_files"]
    diff = truth["diff"] and DATA / "corpus" / truth["diff"]
    ours = tree_after(scratch.repo, task.baseline.commit, task.baseline.patch_path, task.reference.patch_path)
    assert ours == tree_after(scratch.repo, truth["start_commit"], diff)


def test_each_thread_is_listed_once(corpus):
    catalog = catalog_of(corpus)
    assert sorted(entry.id for entry in catalog.entries()) == sorted(map(thread_id, NATIVE))
    assert catalog.problems() == []
    assert catalog.thread(thread_id("imported-claude-person-commits")).id == thread_id("claude-person-commits")


@pytest.mark.parametrize("name", NATIVE)
def test_prompts_tokens_start_and_patch(corpus, name):
    truth = THREADS[name]
    task = rewound(corpus, truth["id"]).task
    assert [prompt.text for prompt in task.prompts] == truth["prompts"]
    assert [exchange.prompt.partition("\n\n[")[0] for exchange in task.context] == truth.get("inherited_prompts", [])
    tokens = {model: asdict(count) for model, count in task.reference.tokens.items()}
    assert tokens in (truth["tokens"], truth.get("tokens_in_rows"))
    assert_start_and_patch(corpus, task, truth)
    dirty = truth.get("dirty_at_start") and DATA / "corpus" / truth["dirty_at_start"]
    start = truth["start_commit"]
    assert tree_after(corpus.repo, start, task.baseline.patch_path) == tree_after(corpus.repo, start, dirty)
    assert (task.reference.basis == "reply") == (truth["diff"] is None)
    assert task.caveats == []


@pytest.mark.parametrize("name", NATIVE)
def test_cost(corpus, name):
    truth = THREADS[name]
    [entry] = [entry for entry in catalog_of(corpus).entries() if entry.id == truth["id"]]
    counts = truth.get("tokens_in_rows", truth["tokens"])
    if "unknown-model" in name:
        assert (entry.cost_usd, entry.cost_basis) == (None, "unknown")
    elif "cost_state_usd" in truth:
        inherited = THREADS["claude-question"]["cost_state_usd"] if name == "claude-fork" else 0
        assert entry.cost_usd == pytest.approx(truth["cost_state_usd"] - inherited)
        assert entry.cost_basis in ("priced", "reported")
    else:
        assert entry.cost_usd == pytest.approx(sum(PRICES.get(m).cost(Tokens(**n)) for m, n in counts.items()))
        assert entry.cost_basis == ("lower_bound" if name == "claude-old-version" else "priced")


def test_an_import_whose_original_is_gone(sample):
    truth = THREADS["imported-claude-person-commits"]
    next(sample.claude_home.rglob(f"{truth['imported_from']}.jsonl")).unlink()
    found = rewound(sample, truth["id"])
    assert (found.task.reference.cost_usd, found.task.reference.cost_basis) == (None, "unknown")
    assert found.task.reference.reply == "mean([]) now raises ValueError, and the tests pass."
    assert_start_and_patch(sample, found.task, truth)


@pytest.mark.parametrize(
    ("name", "model", "last_command"),
    [
        ("claude-subagent", "claude:claude-opus-4-8", None),
        ("claude-three-commits", "claude:claude-sonnet-4-6", 'git commit -q -m "Add spread"'),
        ("codex-legacy", "gpt-5.5", 'git commit -m "Add double"'),
        ("codex-unknown-model-shell", "acme-coder-9", "tally/__init__.py"),
    ],
)
def test_the_main_model_and_the_commands(corpus, name, model, last_command):
    found = rewound(corpus, thread_id(name))
    assert found.original_model == model
    assert found.commands[-1].endswith(last_command) if last_command else found.commands == []
