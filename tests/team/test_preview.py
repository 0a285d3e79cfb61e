"""What a team's preview says and refuses."""

import json

import pytest

from tests.support.team import Leader, role
from tests.support.world import CHEAP, DEAR
from thread_replay.errors import Refusal


def test_the_preview_states_the_team_and_refuses_what_cannot_work(world):
    leader = Leader(world)
    (world.repo / "scribble").touch()
    preview = leader.preview(role("api", "./src/api/", peers=["cli"]), role("cli"), model=DEAR, effort="low")
    assert [(run.task, run.model, run.effort) for run in preview.planned] == [
        ("api", DEAR, "low"),
        ("cli", DEAR, "low"),
    ]
    assert preview.summary[:2] == ["api owns src/api; may write to cli.", "cli owns cli; may write to api."]
    assert all(any(part in caveat for caveat in preview.caveats) for part in ("no `verify`", "uncommitted changes"))

    for cause, arguments in {
        "api owns src, and cli owns src/cli.py": {"workers": [role("api", "src"), role("cli", "src/cli.py")]},
        "must choose a cap": {"cap_usd": None},
        "Workers are Codex threads": {"model": "claude:opus"},
        "Two efforts": {"model": f"{CHEAP}@low", "effort": "high"},
        "already exists": {"branch": "main"},
        "Unknown base": {"base": "nowhere"},
    }.items():
        with pytest.raises(Refusal, match=cause):
            leader.preview(role("api"), **arguments)
    with pytest.raises(Refusal, match="No team has been started"):
        leader("team-merge", worker="api")
    assert world.model.requests == []


def test_workers_default_to_the_preferred_model_only_where_codex_lists_it(world):
    def default():
        (run,) = Leader(world).preview(role("api"), model=None).planned
        return run.model, run.effort

    catalog = json.loads(world.codex("debug", "models", "--bundled").stdout)["models"]
    offered = {model["slug"]: model for model in catalog}

    def offer(*models):
        path = world.home / "models.json"
        path.write_text(json.dumps({"models": [model | {"priority": n} for n, model in enumerate(models)]}))
        world.configure_codex(f'model_catalog_json = "{path}"')

    offer(offered[DEAR], offered[CHEAP])
    assert default() == (DEAR, "high")
    offer(offered[DEAR], offered[CHEAP] | {"slug": "gpt-5.4"})
    assert default() == ("gpt-5.4", "high")
