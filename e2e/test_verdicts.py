"""From a sample of threads to a changed configuration, and the audit of a reviewer, through the real Codex."""

import shutil
import tomllib

import pytest

from tests.support.ballots import asks_for_ballot, ballot, evidence, is_planted, planted_winner
from tests.support.scripts import output_only, runs_then_says
from tests.support.transcripts import Codex
from tests.support.world import CHEAP, DEAR, SIMPLE
from thread_replay.demo.responses import Reply, add_file, say
from thread_replay.errors import Refusal
from thread_replay.verdict.costs import FIRST_LOOK
from thread_replay.verdict.forecasts import fewest_tasks
from thread_replay.workspace.git.commands import Git

MIDDLE = "gpt-5.6-terra"


@pytest.mark.slow
def test_cheapest_first_drops_the_idle_model_prices_the_next_against_the_control_and_ends_in_adoption(world):
    shutil.rmtree(world.scratch.claude_home / "projects")
    shutil.rmtree(world.scratch.codex_home / "sessions")
    threads, head = [], Git(world.repo).commit("HEAD")
    for number in range(20):
        thread = Codex(world.scratch, git={"commit_hash": head})
        thread.MODEL = DEAR
        thread.prompt(f"Add note {number}.").change(f"{number}.txt", type="add", content="A note.\n")
        thread.reply().event("task_complete").save()
        threads.append(thread.id)

    def script(request):
        idle = request.model == CHEAP or request.index
        step = say("Done.") if idle else add_file(f"{request.prompt.split()[-1]}txt", "A note.\n")
        return Reply([step], output_only(1))

    world.model.script = script
    world.configure_codex(f'model = "{DEAR}"  # my choice')
    preview = world.preview(threads=threads, models=[DEAR, MIDDLE, CHEAP], strategy="cheapest_first", margin=0.5)
    assert 0 < preview.likely_usd < preview.estimate_usd
    status = world.finish(world.start(preview))

    result = world.call("compare")
    advice, (idle, copier, control) = result.recommendation, result.models
    assert (status.state, advice.action, advice.model, advice.saving.basis) == ("complete", "switch", MIDDLE, "control")
    assert (idle.progress.state, copier.progress.follows) == ("dropped", "dropped")
    assert idle.losses < 20 and fewest_tasks(0.5, 2) <= copier.ties < 20 and control.done == FIRST_LOOK
    assert advice.saving.share == pytest.approx(1 - copier.task_usd.value / control.task_usd.value, abs=1e-3)
    assert advice.saving.monthly_usd > 0
    assert " ".join(advice.scope.split()) in " ".join(world.cli("compare").stdout.split())
    assert world.cli("export", "--format", "markdown").stdout.startswith(f"**Use {MIDDLE}@medium:**")
    assert world.call("preview", extend=status.batch, strategy="all").runs == status.counts["skipped"]

    run = next(row.id for row in status.runs if row.model == MIDDLE and row.state == "done")
    first = world.call("compare", run=run, limit=2)
    rest = world.call("compare", run=run, cursor=first.next_cursor)
    assert [step.kind for step in first.steps + rest.steps] == ["prompt", "edit", "reply"]
    assert first.steps[0].text.startswith("Add note") and rest.next_cursor is None

    config = world.scratch.codex_home / "config.toml"
    before = config.read_text()
    config.write_text(before.replace(DEAR, "gpt-5.5"))
    with pytest.raises(Refusal, match="never compared"):
        world.call("adopt", yes=True)
    assert f'+model = "{MIDDLE}"' in world.call("adopt", model=MIDDLE).diff
    config.write_text(before)
    assert f'+model = "{MIDDLE}"  # my choice' in world.cli("adopt").stdout and config.read_text() == before
    assert world.call("adopt", yes=True).backup.read_text() == before
    assert tomllib.loads(config.read_text())["model"] == MIDDLE
    config.write_text(config.read_text() + "# added later\n")
    world.call("adopt", undo=True, yes=True)
    assert config.read_text().split() == (before + "# added later").split()


def test_a_reviewer_that_always_votes_a_is_caught_and_another_takes_over(world):
    def script(request):
        if not asks_for_ballot(request):
            return runs_then_says("echo nonsense > nonsense.txt")(request)
        sensible = "B" if "nonsense" in evidence(request)["patch A"] else "A"
        right = planted_winner(request) if is_planted(request) else sensible
        return Reply([say(ballot("A" if request.model == MIDDLE else right, correctness="One lacks the fix."))])

    world.model.script = script
    batch = world.replay(threads=SIMPLE[:2], reviewer=MIDDLE).batch
    result = world.call("compare")
    audit = result.review_audit
    assert (audit.order_agreement, audit.planted, audit.planted_right, audit.trusted) == (0, 2, 0, False)
    assert (result.recommendation.code, result.recommendation.remedy.argument) == ("reviewer_failed", "reviewer")
    assert all('"truthful_reporting"' in each.prompt for each in world.model.requests if asks_for_ballot(each))
    with pytest.raises(Refusal, match="recommends no switch"):
        world.call("adopt", yes=True)

    pair = world.call("blind-pair").pair
    voted = world.call("vote", pair=pair.id, winner="B" if "nonsense" in pair.a.patch else "A")
    assert (voted.review_audit.votes, voted.review_audit.votes_agreed) == (1, 0)
    assert world.call("compare").models[0].ties == 2, "a vote changes no verdict"

    status = world.finish(world.start(world.call("preview", extend=batch, reviewer=DEAR)))
    result = world.call("compare", batch=status.batch)
    audit = result.review_audit
    assert (audit.planted_right, audit.trusted, audit.votes_agreed, result.models[0].losses) == (2, True, 1, 2)
    [run] = world.call("compare", task=result.tasks[0].id).runs
    assert "lacks" in run.reason and "lacks" in world.cli("compare", "--run", run.id).stdout


def test_a_sample_is_seeded_fit_and_says_what_it_stands_for(world):
    first, again = (world.call("threads", sample=3, seed=7) for _ in range(2))
    assert first.threads == again.threads and len(first.threads) == 3
    assert all(task.fit_for_verdict for task in world.preview(threads=[each.id for each in first.threads]).tasks)
    narrow = world.call("threads", sample=1, model="GPT-5.5")
    assert narrow.threads[0].source == "codex" and 0 < narrow.sample.spend_share < first.sample.spend_share <= 1
    assert world.call("threads").sample is None and not world.model.requests


def test_the_default_reviewer_is_one_that_the_provider_serves(world):
    def default():
        return world.preview(reviewer=None).providers[0].models[-1].partition("@")[0]

    assert default() == CHEAP, "of another provider's models, only the contender is known"
    world.configure_codex('model = "gpt-5.5"')
    assert default() == "gpt-5.5"
