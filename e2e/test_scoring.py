"""Tests and blind reviews of results, through the real Codex and its sandbox."""

import json
import re

import pytest

from tests.support import messages
from tests.support.agents import HAIKU, claude_env
from tests.support.ballots import asks_for_ballot, ballot, evidence, is_planted, planted_winner
from tests.support.corpus import SIMPLE, THREADS, thread_id
from tests.support.scripts import output_of, runs_then_says
from tests.support.world import CHEAP, DEAR
from thread_replay.demo.responses import HttpError, Reply, say, shell, usage
from thread_replay.errors import Refusal
from thread_replay.scoring.judge.review_prompt import NO_TESTS
from thread_replay.scoring.judge.sides import OTHER_NAMES
from thread_replay.scoring.outcomes import outcomes, reviewer, task_tests
from thread_replay.scoring.outputs import BALLOTS_FILE, KNOWN_ANSWER, Reviewed
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store
from thread_replay.workspace.git.commands import Git

EMPTY_MEAN = thread_id("claude-person-commits")  # its reference adds tests/test_empty.py
REVIEWER = "gpt-5.5"
FIX = "sed -i.bak 's/^def mean.*/&\\n    if not values: raise ValueError  # gpt-5.6 fixed this/' tally/core.py"


def read(world, status):
    return Batch.read(Store(world.state).find_batch(status.batch), world.state)


def prefers(marker):
    def script(request):
        side = next((side for side in "AB" if marker in evidence(request).get(f"patch {side}", "")), "tie")
        return Reply([say(ballot(side))])

    return script


def scripted(review, **work):
    return lambda request: (review if asks_for_ballot(request) else work[request.model.split("-")[-1]])(request)


def test_results_are_tested_and_judged_blind_in_both_orders(world):
    def sloppy(request):
        if request.index == 0:
            return Reply([shell("echo 'total = None  # sloppy' >> tally/core.py; rm tests/test_core.py; pwd")])
        folder = re.search(r"/\S+/open/work/tally", output_of(request))[0]
        return Reply([say(f"I am GPT-5.6 Luna. See {folder}/tally/core.py\n\nCo-authored-by: Codex <a@openai.com>")])

    def review(request):
        sloppy_side = [side for side in "AB" if "# sloppy" in evidence(request)[f"patch {side}"]]
        return Reply([say(ballot({"A": "B", "B": "A"}[sloppy_side[0]]))]) if sloppy_side else prefers("fixed")(request)

    world.model.script = scripted(review, luna=sloppy, sol=runs_then_says(f"{FIX}; rm tally/*.bak"))
    preview = world.preview(threads=[EMPTY_MEAN], models=[CHEAP, DEAR], repeats=2, test=None, reviewer=REVIEWER)
    assert (preview.runs, preview.tasks[0].test) == (4, "python3 -m unittest -q")
    assert 0 < preview.review_estimate_usd < preview.estimate_usd

    status = world.finish(world.start(preview))

    batch = read(world, status)
    assert (status.state, reviewer(batch).name) == ("complete", REVIEWER)
    known = task_tests(batch)[EMPTY_MEAN]
    assert (known.baseline.suite, known.reference.suite) == ("passed", "passed")
    assert known.reference_test_files == ["tests/test_empty.py"]
    found = [(o.tests.suite, o.tests.reference_tests, o.tests.weakened, o.reviews[0].verdict) for o in outcomes(batch)]
    removed = "Removes or skips tests.test_core.Test.test_mean, tests.test_core.Test.test_total."
    assert found == [("failed", "failed", [removed], "loss"), ("passed", "passed", [], "win")] * 2

    reviews = [request for request in world.model.requests if asks_for_ballot(request) and not is_planted(request)]
    # The known-answer pair has a result that broke tests, if one was tested by then, and so passes for a real pair.
    assert len({request.thread_id for request in reviews}) == len(reviews) in (8, 8 + 2)
    for request in reviews:
        prose = json.dumps({name: text for name, text in evidence(request).items() if not name.startswith("patch")})
        assert not re.search(rf"(?i)gpt|luna|codex|claude|openai|co-auth|referen|histor|{world.home}", prose)
        assert not any(spec.id in json.dumps(request.body) for spec in batch.plan.work)
    assert sum("# gpt-5.6 fixed this" in request.prompt for request in reviews) == 4, "code is never altered"
    assert sum("I am [name]. See tally/core.py\n" in request.prompt for request in reviews) >= 4
    review_usd = sum(run.spend.reported_usd for _, run in batch.each(role="review"))
    assert review_usd > 0
    assert sum(run.cost_usd for run in status.runs) == pytest.approx(status.spent_usd - review_usd)
    assert "corrected by 5 finished runs" in world.preview(reviewer=REVIEWER).rate_bases[-1]


def test_a_broken_ballot_is_retried_once_and_a_retry_pays_only_for_what_failed(world):
    work = runs_then_says("echo made > made.txt")
    world.model.script = scripted(
        lambda request: Reply([say("A, clearly.")]), luna=work, sol=lambda request: HttpError(400, {"message": "No."})
    )
    status = world.replay(models=[CHEAP, DEAR], reviewer=REVIEWER, test="no-such-runner")

    kept, failed = outcomes(read(world, status))
    assert sum(asks_for_ballot(each) and not is_planted(each) for each in world.model.requests) == 2
    assert (status.state, status.assumed_usd, kept.run.state) == ("partial", failed.run.spend.assumed_usd, "done")
    assert (kept.tests.suite, kept.tests.note) == (None, "The test command is missing, or cannot be executed.")
    assert [(each.verdict, each.state) for each in kept.reviews + failed.reviews] == [
        (None, "failed"),
        (None, "skipped"),
    ]
    assert "broken twice" in kept.reviews[0].error

    def slips_then_picks_the_first(request):
        return Reply([say(ballot("A" if request.index else "the first"))])

    world.model.script = scripted(slips_then_picks_the_first, sol=work)
    status = world.finish(world.start(world.call("preview", retry=status.batch)))

    assert status.state == "complete"
    for outcome in outcomes(read(world, status)):
        [judged] = outcome.reviews
        assert (judged.verdict, judged.orders_disagreed, judged.shown_as) == ("tie", True, ["A", "B"])
        assert [len(reasons) for reasons in judged.reasons] == [6, 6]


def test_new_work_is_reviewed_pairwise_and_nothing_of_a_result_runs_unsealed(world):
    escaped = world.home / "escaped"
    world.configure(f'test_minutes = 0.1\n[repos."{world.repo}"]\nsetup = "test ! -e run.sh || touch {escaped}"')
    large = runs_then_says(f"seq 20000 > numbers.txt; echo 'cat {world.repo}/README.md' > run.sh")

    def review(request):
        side, path = re.search(r"The patch (.) does not fit.* in the file (.*)", request.prompt).groups()
        if request.index == 0:
            return Reply([shell(f"grep -c '^+[0-9]' {path}; touch vote || echo refused; cat README.md")])
        seen = output_of(request)
        return Reply([say(ballot(side if "20000" in seen and "refused" in seen and "tally" in seen else "tie"))])

    world.model.script = scripted(review, luna=large, sol=runs_then_says("echo 'sleep 600' > run.sh"))
    arguments = {"threads": [], "prompt": "Count.", "repo": str(world.repo), "test": "test ! -e run.sh || sh run.sh"}
    status = world.replay(models=[CHEAP, DEAR], reviewer=DEAR, **arguments)

    first, second = outcomes(read(world, status))
    assert [(each.against, each.verdict) for each in first.reviews] == [(second.run.id, "win")]
    assert [(each.against, each.verdict) for each in second.reviews] == [(first.run.id, "loss")]
    assert first.tests.suite is None and "The sandbox stopped the suite" in first.tests.note
    assert (second.tests.suite, second.tests.note) == ("failed", "The tests took over 0.1 minutes (test_minutes).")
    assert not escaped.exists()


def test_a_question_is_judged_by_its_replies_and_a_commit_without_them(world):
    world.model.script = scripted(prefers("nothing"), luna=lambda request: Reply([say("It crashes.")]))

    world.replay(threads=[thread_id("claude-question")], reviewer=REVIEWER)
    shown = evidence([each for each in world.model.requests if asks_for_ballot(each) and not is_planted(each)][-1])
    assert shown["patch A"] == shown["patch B"] == "(No file was changed.)"
    assert (shown["replies A"], shown["replies B"]) == ("It raises ValueError.", "It crashes.")

    world.model.script = scripted(prefers("nothing"), luna=runs_then_says("touch made.txt"))
    world.replay(threads=[], commits=["HEAD"], repo=str(world.repo), reviewer=REVIEWER)
    shown = evidence([each for each in world.model.requests if "made.txt" in each.prompt][-1])
    assert shown["replies A"] == shown["replies B"], "only the commit has none, which would give it away"


def test_the_reviewer_sees_every_reply_and_is_checked_on_a_pair_with_one_fault(world):
    replies = iter(f"Answer {number}." for number in range(1, 9))

    def work(request):
        return Reply([say(next(replies)) if request.index else shell("touch made.txt")])

    def review(request):
        return Reply([say(ballot(planted_winner(request)))])

    world.model.script = scripted(review, luna=work)
    batch = read(world, world.replay(threads=[thread_id("codex-three-commits")], reviewer=REVIEWER))

    [task], asked = batch.plan.tasks, list(filter(asks_for_ballot, world.model.requests))
    real = evidence(next(each for each in asked if "made.txt" in evidence(each)["patch A"]))
    assert real["replies A"] == "Reply 1: Answer 1.\n\nReply 2: Answer 2.\n\nReply 3: Answer 3."
    assert len(task.reference.earlier_replies) == 2 and real["replies B"].count("Reply ") == 3
    [pair] = (spec for spec in batch.plan.runs if spec.kind == KNOWN_ANSWER)
    assert [each.winner for each in batch.output(pair.id, BALLOTS_FILE, Reviewed).ballots] == ["A", "B"]


def test_failing_tests_are_named_and_a_result_that_broke_some_makes_the_known_answer_pair(world):
    breaks = "printf '\\ndef total(values):\\n    return None  # broken\\n%s' \"$(seq -f '# %g' 9)\" >> tally/core.py"
    world.model.script = scripted(prefers("nothing"), luna=runs_then_says(breaks))
    status = world.replay(threads=[EMPTY_MEAN], test=None)
    world.finish(world.start(world.call("preview", extend=status.batch, reviewer=REVIEWER)))

    shown = [evidence(request) for request in world.model.requests if asks_for_ballot(request)]
    [real] = (each for each in shown if "# broken" in each["patch A"] and each["tests A"] != NO_TESTS)
    assert re.search(r"it breaks:\n- .*test_mean", real["tests A"])
    assert re.search(r"it fails:\n- .*empty", real["tests A"])
    assert OTHER_NAMES in real["tests A"] and "fails" not in real["tests B"]
    known = [each for each in shown if each["tests A"] == each["tests B"] == NO_TESTS]
    assert [["# broken" in each[f"patch {side}"] for side in "AB"] for each in known] == [[False, True], [True, False]]


def test_claude_code_reviews_and_reads_a_large_patch(world):
    def review(request):
        if is_planted(request):
            return messages.Reply([messages.tool("StructuredOutput", **json.loads(ballot("tie")))])
        side, path = re.search(r"The patch (.) does not fit.* the file (.*)", "".join(request.texts("user"))).groups()
        if request.index == 0:
            return messages.Reply([messages.shell(f"tail -n 1 {path}")])
        winner = side if "+20000" in request.tool_outputs[0] else "tie"
        return messages.Reply([messages.tool("StructuredOutput", **json.loads(ballot(winner)))])

    world.model.script = runs_then_says("seq 20000 > numbers.txt")
    with messages.ScriptedMessages(review) as claude:
        world.env |= claude_env(claude)
        status = world.replay(reviewer=f"claude:{HAIKU}")

    [outcome] = outcomes(read(world, status))
    assert [(each.verdict, each.error) for each in outcome.reviews] == [("win", None)]


def test_a_capped_batch_holds_whole_comparisons(world):
    arguments = {"threads": SIMPLE, "reviewer": DEAR, "test": "true"}
    one_task = world.preview(**arguments).estimate_usd / len(SIMPLE)

    def review(request):
        return Reply([say(ballot("tie"))], usage(0, 0, 0, int(one_task * 0.15 / 30e-6), 0))

    world.model.script = scripted(review, luna=runs_then_says("touch made.txt"))
    status = world.replay(cap_usd=round(one_task * 1.3, 2), **arguments)

    assert status.state == "capped"
    found = [(each.run.state, each.reviews[0].verdict) for each in outcomes(read(world, status))]
    assert (found[0], found[2:]) == (("done", "tie"), [("skipped", None)] * 2), "later work never crowds a review out"


def test_the_preview_names_the_reviewer_the_tests_and_a_control(world):
    original = "gpt-5.5"
    preview = world.preview(threads=[thread_id("codex-three-commits")], reviewer=None, test=None)
    [notice] = (each for each in preview.notices if each.code == "no_reviewer")
    assert (notice.action.argument, preview.review_estimate_usd) == ("reviewer", 0), "only the contender is served"

    config = world.scratch.codex_home / "config.toml"
    config.write_text(f'model = "{DEAR.partition("@")[0]}"\n' + re.sub(r"(?m)^model = .*", "", config.read_text()))
    preview = world.preview(threads=[thread_id("codex-three-commits")], reviewer=None, test=None)
    assert DEAR.partition("@")[0] in preview.providers[0].receives and preview.review_estimate_usd > 0
    assert f"Consider adding {original}@" in " ".join(preview.summary)
    assert "no recommendation to switch" in " ".join(preview.summary)

    world.configure(f'reviewer = "{original}"\n[repos."{world.repo}"]\ntest = "from settings"')
    preview = world.preview(threads=[thread_id("codex-three-commits")], models=[original], reviewer=None, test=None)
    assert "reviewer_contends" in [each.code for each in preview.notices]
    assert "so it is the control" in " ".join(preview.summary)
    assert preview.tasks[0].test == "from settings"
    overrides = {SIMPLE[0]: {"test": "from the override"}, SIMPLE[1]: {"test": "none"}}
    preview = world.preview(threads=SIMPLE[:3], test="given", overrides=overrides)
    assert [task.test for task in preview.tasks] == ["from the override", None, "given"]
    assert preview.review_estimate_usd == 0

    with pytest.raises(Refusal, match=r"The reviewer cannot be used\. Unknown model 'nobody'"):
        world.preview(reviewer="nobody")
    with pytest.raises(Refusal, match="The test command is empty"):
        world.preview(test=" ")

    shell_only = THREADS["claude-shell-only"]  # only git holds its result
    Git(world.repo)("reset", "--hard", shell_only["start_commit"])
    Git(world.repo)("reflog", "expire", "--expire=now", "--all")
    preview = world.preview(threads=[shell_only["id"]], reviewer=original)
    assert "nothing is reviewed against it" in " ".join(preview.caveats)
    assert preview.review_estimate_usd == 0
