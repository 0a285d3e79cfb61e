"""Adding to a batch and rescoring it, with the real Codex."""

import pytest

from tests.support.ballots import asks_for_ballot, ballot
from tests.support.corpus import SIMPLE
from tests.support.world import CHEAP, DEAR, Gate
from thread_replay.demo.responses import Reply, say
from thread_replay.errors import Refusal

REVIEWER, OTHER_REVIEWER = "gpt-5.5", "gpt-5.6-terra"


def extended(world, batch, **arguments):
    """The preview, the new batch, and how many conversations each model had for it."""
    world.model.requests.clear()
    preview = world.call("preview", extend=batch, **arguments)
    status = world.finish(world.start(preview))
    assert status.state == "complete"
    assert (status.spent_usd > 0) == bool(world.model.requests)
    models = list({request.thread_id: request.model for request in world.model.requests}.values())
    return preview, status.batch, {model: models.count(model) for model in models}


def results(world, batch):
    tasks = world.call("compare", batch=batch).tasks
    runs = [run for task in tasks for run in world.call("compare", batch=batch, task=task.id).runs]
    return [(run.model, run.tests, run.verdict_basis) for run in runs]


def test_each_extension_pays_only_for_what_is_new_and_outlives_the_batch_before_it(world):
    working = world.model.script
    world.model.script = lambda request: Reply([say(ballot("tie"))]) if asks_for_ballot(request) else working(request)
    first = world.replay(reviewer=REVIEWER).batch
    as_it_was = world.call("compare", batch=first)

    world.configure(f'[prices."{CHEAP}"]\ninput = 0.01\noutput = 0.02')
    fresh = world.preview(models=[DEAR])
    preview, second, asked = extended(world, first, models=[CHEAP, DEAR])
    assert (preview.runs, asked) == (1, {DEAR: 1, REVIEWER: 2})
    assert preview.planned[0].estimate_usd == pytest.approx(fresh.estimate_usd, rel=0.01)
    assert results(world, second) == [(CHEAP, None, "review"), (DEAR, None, "review")]
    whole = world.call("compare", batch=second)
    assert whole.models[0].replay_usd == as_it_was.models[0].replay_usd
    for caveats in (preview.caveats, whole.recommendation.caveats):
        assert [any(words in each for each in caveats) for words in ("mixes prices", "mixes v")] == [True, False]
    assert world.call("compare", batch=first) == as_it_was

    world.call("delete", batch=first)
    world.call("clean")
    with pytest.raises(Refusal, match="Unknown batch"):
        world.call("preview", extend=first, margin=0.5)
    preview, third, asked = extended(world, second, test="test -f README.md", margin=0.5)
    assert (preview.runs, preview.estimate_usd, preview.providers, asked) == (0, 0, [], {})
    assert results(world, third) == [(CHEAP, "passed", "review"), (DEAR, "passed", "review")]
    assert world.call("compare", batch=third).recommendation.margin == 0.5

    preview, fourth, asked = extended(world, third, reviewer=OTHER_REVIEWER)
    assert (preview.runs, asked) == (0, {OTHER_REVIEWER: 4 + 2}), "two results and a known-answer pair"
    assert world.call("compare", batch=fourth).reviewer.startswith(OTHER_REVIEWER)
    world.call("delete", batch=fourth)
    world.call("clean")

    preview, fifth, asked = extended(world, third, threads=SIMPLE[:2], reviewer="none")
    assert (preview.runs, asked) == (2, {CHEAP: 1, DEAR: 1})
    assert results(world, fifth) == [(CHEAP, "passed", "no review"), (DEAR, "passed", "no review")] * 2
    compared = world.call("compare", batch=fifth, task=SIMPLE[0])
    assert compared.reference.patch_path.exists()
    assert all(
        run.patch_path.exists() and run.agent_version in world.codex("--version").stdout for run in compared.runs
    )


def test_what_cannot_be_extended_is_refused(world):
    gate = world.model.script = Gate(world.model.script)
    batch = world.start()
    with pytest.raises(Refusal, match="still running"):
        world.call("preview", extend=batch, models=[DEAR])
    world.call("stop", batch=batch)
    stopped, batch = batch, world.start(world.call("preview", retry=batch))
    with pytest.raises(Refusal, match=f"being retried as {batch}"):
        world.call("preview", extend=stopped, models=[DEAR])
    gate.open()
    world.finish(batch)

    for words, arguments in {
        "adds nothing": {"models": [CHEAP], "threads": SIMPLE[:1]},
        "Unknown model": {"models": ["gpt-0"]},
        "Unknown batch": {"extend": "", "models": [DEAR]},
        "does not go with `extend`": {"base": "main"},
        "extend cannot be given": {"retry": batch},
        "test command is empty": {"test": " "},
    }.items():
        with pytest.raises(Refusal, match=words):
            world.call("preview", **{"extend": batch, **arguments})

    preview = world.call("preview", extend=batch, models=[DEAR])
    world.repo.rename(world.home / "moved")
    with pytest.raises(Refusal, match="no longer there"):
        world.start(preview)
    preview = world.call("preview", extend=batch, margin=0.5)
    world.call("delete", batch=batch)
    with pytest.raises(Refusal, match="Unknown key"):
        world.start(preview)
