"""What a preview says of its variants."""

import pytest

from tests.support.batches import Builder
from thread_replay.records.caller import Caller
from thread_replay.records.variants import Skill, Variant
from thread_replay.replay.variants.planning import describe_variants
from thread_replay.workspace.git.commands import Git


@pytest.mark.parametrize(
    ("skill", "earlier_sides", "could_read"),
    [("committed", 1, True), ("committed", 0, False), ("committed", 2, False), ("written-later", 1, False)],
)
def test_it_says_where_earlier_runs_had_a_new_variants_skill(tmp_path, skill, earlier_sides, could_read):
    (tmp_path / "committed").mkdir()
    (tmp_path / "committed/SKILL.md").write_text("Prune.")
    git = Git(tmp_path)
    git("init")
    git("add", ".")
    git("-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-m", "Add a skill")
    build = Builder(tmp_path)
    task, plan = build.task(repo=tmp_path), build.batch.plan
    task.baseline.commit = git("rev-parse", "HEAD")
    sides = [build.run(task, "luna") for _ in range(2)]
    sides[1].variant = "pruning"
    plan.inherited = [spec.id for spec in sides[:earlier_sides]]
    variant = Variant(skills=[Skill(folder=tmp_path / skill, description="Prune.", files=[])])
    caller = Caller(env={}, folder=tmp_path, home=tmp_path, config_file=tmp_path / "config.toml")

    describe_variants(plan, {"pruning": variant}, caller)

    assert any(caveat.code == "skill_seen_earlier" for caveat in plan.briefing.caveats) == could_read
