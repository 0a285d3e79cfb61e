"""Follow-ups under `first` and `adapted`, with the real agents."""

import json

import pytest

from tests.support import messages
from tests.support.agents import HAIKU, claude_env
from tests.support.ballots import asks_for_ballot, ballot, is_planted
from tests.support.corpus import SIMPLE
from tests.support.messages import ScriptedMessages, tool
from tests.support.transcripts import Claude, Clock
from tests.support.world import CHEAP, DEAR
from thread_replay.demo.responses import HttpError, Reply, add_file, say, usage
from thread_replay.errors import Refusal

SIMULATOR = "gpt-5.5"
DICTATED = "LIMIT_OF_ROWS = 4096"
ANSWER = [
    "def secret_midpoint(values):",
    "return sorted(values)[len(values) // 2]",
    DICTATED,
    "Tucked away in the docs",
]
PROMPTS = [
    "Add a helper for the middle value.",
    "No, not that file. It is wrong there.",
    f"Add the line {DICTATED} too.",
    "That's wrong: `return sorted(values)[len(values) // 2]` fails on empty input.",
    "Document it.",
    "yes, do 2 and 3",
]


@pytest.fixture
def thread(world):
    """Its first turn took about 40 minutes."""
    clock = Clock()
    clock.seconds = 1_800_000_000
    old = Claude(world.scratch, clock=clock).prompt(PROMPTS[0]).create("middle.py", f"{ANSWER[0]}\n    {ANSWER[1]}\n")
    for _ in range(20):
        old.bash("ls")
    old.reply("OLD REPLY one").prompt(PROMPTS[1]).reply("OLD REPLY two")
    old.prompt(PROMPTS[2]).create("limits.py", f"{DICTATED}\n").reply("OLD REPLY three")
    old.prompt(PROMPTS[3]).reply("OLD REPLY four")
    old.prompt(PROMPTS[4]).create("notes.md", f"{ANSWER[3]}\n").reply("OLD REPLY\n1. Cache\n2. Log\n3. Lint")
    return old.prompt(PROMPTS[5]).create("late.md", "Logged and linted\n").reply().save()


def decision(action, message="", **fields):
    return Reply([say(json.dumps({"action": action, "message": message, **fields}))], usage(40_000))


def script(*decisions, first_reply="Made it."):
    waiting = list(decisions)

    def answer(request):
        if asks_for_ballot(request):
            return Reply([say(ballot("tie"))])
        if request.model == SIMULATOR:
            return waiting.pop(0)
        steps = [add_file("mine.py", "def centre(values): ...\n"), say(first_reply), say("Done.")]
        return Reply([steps[min(request.index, 2)]])

    return answer


def requests_to(world, model):
    return [request for request in world.model.requests if request.model == model]


def real_reviews(world):
    return [request for request in requests_to(world, DEAR) if not is_planted(request)]


def sent_to(world, model):
    return [text for text in requests_to(world, model)[-1].texts("user") if not text.startswith("<")]


def test_first_replays_the_opening_and_an_unfit_thread_stays_out_of_the_verdict(world, thread):
    unfit = Claude(world.scratch, clock=Clock())
    unfit.clock.seconds = 1_800_100_000
    threads = [thread, unfit.prompt("continue").create("more.md", "More\n").reply().save()]
    world.model.script = script()
    plain, preview = (world.preview(threads=threads, follow_ups=mode, reviewer=DEAR) for mode in (None, "first"))

    assert (plain.follow_ups.proposed, plain.key != preview.key) == ("adapted", True)
    assert plain.follow_ups.estimates_usd["first"] < plain.estimate_usd < plain.follow_ups.estimates_usd["adapted"]
    assert any('Consider `follow_ups` "adapted", for about $' in caveat for caveat in plain.caveats)
    assert [(task.fit_for_verdict, task.run_minutes) for task in preview.tasks] == [(True, 130), (False, 30)]
    assert any("stay out of the verdict" in caveat for caveat in preview.caveats)
    assert not world.model.requests

    batch = world.finish(world.start(preview)).batch
    assert {request.prompt for request in requests_to(world, CHEAP)} == {PROMPTS[0], "continue"}
    whole, one = world.call("compare", batch=batch), world.call("compare", batch=batch, task=thread)
    assert (one.reference.files, one.reference.reply) == (["middle.py"], "OLD REPLY one")
    assert (whole.models[0].planned, whole.models[0].historical_usd) == (1, pytest.approx(one.reference.cost_usd))
    assert (whole.simulator_usd, one.runs[0].corrections, len(real_reviews(world))) == (None, None, 2)
    with pytest.raises(Refusal, match="follow-ups are first"):
        world.call("preview", extend=batch, models=[DEAR], follow_ups="adapted")

    world.configure("run_minutes = 7")
    assert world.preview(threads=[thread]).run_minutes == 7


def test_adapted_carries_the_intent_and_never_the_answer(world, thread):
    world.model.script = script(
        decision("send", "Any name will do.", purpose="answer"),
        decision("skip"),
        decision("send", "Also add [[line 1]] to mine.py.", purpose="request"),
        decision("send", "Call it secret_midpoint, and handle empty input."),
        decision("send", "Your centre() fails on empty input.", purpose="correction"),
        decision("send"),
        first_reply="What should I call it?",
    )
    preview = world.preview(threads=[thread], follow_ups="adapted", simulator=SIMULATOR)
    assert preview.estimate_usd == pytest.approx(preview.planned[0].estimate_usd + preview.simulator_estimate_usd)
    assert preview.simulator_estimate_usd > 0
    assert any(model.startswith(SIMULATOR) for model in preview.providers[0].models)
    status = world.finish(world.start(threads=[thread], follow_ups="adapted", simulator=SIMULATOR, cap_usd=20))

    sent = [PROMPTS[0], "Any name will do.", f"Also add {DICTATED} to mine.py.", "Your centre() fails on empty input."]
    assert sent_to(world, CHEAP) == [*sent, PROMPTS[4]]
    seen = json.dumps([request.body for request in requests_to(world, SIMULATOR)])
    assert all(words in seen for words in (PROMPTS[1], "def centre(values)", "What should I call it?"))
    assert [secret for secret in (*ANSWER, "secret_midpoint", "OLD REPLY", PROMPTS[5]) if secret in seen] == []

    result = world.call("compare", batch=status.batch, task=thread)
    [run] = result.runs
    assert result.reference.files == ["limits.py", "middle.py", "notes.md"]
    assert [prompt.original for prompt in run.prompts] == [PROMPTS[0], None, *PROMPTS[1:5]]
    assert [prompt.sent for prompt in run.prompts] == [*sent[:2], None, *sent[2:], PROMPTS[4]]
    assert (run.state, run.corrections, "rejected" in run.prompts[4].note) == ("done", 1, True)
    assert result.simulator_usd > 10 * run.cost_usd
    assert status.spent_usd == pytest.approx(run.cost_usd + result.simulator_usd)
    assert "Your centre() fails" in world.cli("compare", status.batch, "--task", thread).stdout
    assert "Your centre() fails" in result.report_path.read_text()


def test_a_simulators_failure_is_ours_and_a_retry_that_ends_early_meets_the_reference_up_to_there(world, thread):
    world.model.script = script(HttpError(500, {"message": "Down."}))
    options = {"follow_ups": "adapted", "simulator": SIMULATOR, "reviewer": DEAR, "cap_usd": 20}
    failed = world.replay(threads=[thread], **options)
    [totals] = world.call("compare", batch=failed.batch).models
    assert (totals.failed, totals.unknown, totals.losses, failed.runs[0].state) == (0, 1, 0, "unknown")
    assert failed.runs[0].assumed_usd == 0

    world.model.script = script(decision("skip"), *[decision("send", "Use `secret_midpoint`.")] * 2)
    batch = world.finish(world.start(world.call("preview", retry=failed.batch, cap_usd=20))).batch
    result = world.call("compare", batch=batch, task=thread)
    assert sent_to(world, CHEAP) == PROMPTS[:1]
    assert (result.runs[0].verdict, result.reference.files) == ("tie", ["middle.py"])
    assert "limits.py" not in real_reviews(world)[0].prompt
    assert world.call("compare", batch=batch).models[0].historical_usd == pytest.approx(result.reference.cost_usd)

    extension = world.call("preview", extend=batch, threads=SIMPLE[:1])
    assert (extension.runs, extension.simulator_estimate_usd > 0) == (1, True)


def test_the_cap_stops_a_simulator(world, thread):
    world.model.script = script(*[Reply([say('{"action": "skip"}')], usage(200_000))] * 4)
    status = world.replay(threads=[thread], follow_ups="adapted", simulator=SIMULATOR, cap_usd=1.5)
    assert (status.state, len(requests_to(world, SIMULATOR))) == ("capped", 2)  # $1 each, and one may pass the cap


def test_claude_code_is_contender_and_simulator(world, thread):
    def answer(request):
        if "BEGIN person's" in request.texts("user")[-1]:
            action = (
                "send" if "next message" in (brief := request.texts("user")[-1]) and "reply 2" not in brief else "stop"
            )
            return messages.Reply([tool("StructuredOutput", action=action, message="Move it.", purpose="correction")])
        return messages.Reply([messages.say("Done.")])

    with ScriptedMessages(answer) as anthropic:
        world.env |= claude_env(anthropic)
        status = world.replay(threads=[thread], models=[f"claude:{HAIKU}"], follow_ups="adapted")
    result = world.call("compare", batch=status.batch, task=thread)
    assert [prompt.sent for prompt in result.runs[0].prompts] == [PROMPTS[0], "Move it.", None, None, None]
    assert (status.state, result.runs[0].corrections, result.simulator_usd > 0) == ("complete", 1, True)
