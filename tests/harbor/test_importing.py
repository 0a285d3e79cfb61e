"""Whose fault a trial's ending was, and what the trials of other agents cost."""

import json
import shutil

import pytest

from tests.support.corpus import SAMPLE, THREADS
from tests.support.world import CHEAP
from thread_replay.engine.prices import PriceBook
from thread_replay.harbor.importing.batches import contenders_of
from thread_replay.harbor.importing.formats import AgentSettings, TrialResult
from thread_replay.harbor.importing.rollouts import read_rollout
from thread_replay.harbor.importing.trials import ending_of
from thread_replay.records.runs import Run
from thread_replay.records.tokens import Tokens


@pytest.fixture
def prices(folder):
    return PriceBook({}, folder / "prices.json")


def result_of(*exceptions, message=""):
    """A trial with a turn for each exception or None, and a reward of 1."""
    raised = [name and {"exception_type": name, "exception_message": message} for name in exceptions]
    steps = [{"exception_info": each, "agent_execution": {}} for each in raised]
    fields = {"id": "1", "task_name": "", "agent_info": {"version": "1"}, "step_results": steps}
    return TrialResult(**fields, verifier_result={"rewards": {"reward": 1}})


@pytest.mark.parametrize(
    ("result", "state", "is_lost"),
    [
        (result_of(None, None), "done", False),
        (result_of(None, "VerifierTimeoutError"), "done", False),
        (result_of("RewardFileNotFoundError"), "unknown", False),  # the second turn never ran
        (result_of("AgentTimeoutError", None), "failed", True),
        (result_of(None, "AgentSafetyRefusalError"), "failed", True),
        (result_of("ApiUsageLimitError", "AgentTimeoutError"), "unknown", False),
        (result_of("NonZeroAgentExitCodeError"), "unknown", False),
        (result_of("NonZeroAgentExitCodeError", message="rollout budget exhausted"), "stopped", False),
        (result_of("CancelledError"), "stopped", False),
        (result_of("EnvironmentStartTimeoutError"), "unknown", False),
        (result_of("ANewKindOfError"), "unknown", False),
    ],
)
def test_only_a_models_own_failure_counts_against_it(result, state, is_lost):
    ending = ending_of(result, 2, model_answered=True)
    assert (ending.state, Run(id="", state=ending.state, failure=ending.failure).counts_as_lost) == (state, is_lost)


def test_a_timeout_with_no_answer_at_all_is_the_networks():
    assert ending_of(result_of("AgentTimeoutError"), 1, model_answered=False).failure == "network"


@pytest.mark.parametrize("repeats_earlier_turns", [True, False])
def test_another_agents_requests_are_priced_once(folder, prices, repeats_earlier_turns):
    metrics = {"prompt_tokens": 1000, "cached_tokens": 400, "completion_tokens": 50, "cost_usd": 99}
    first, second = ({"source": "agent", "message": text, "metrics": metrics} for text in ("One.", "Two."))
    turns = {folder / "1": [first], folder / "2": [first] * repeats_earlier_turns + [second]}
    for turn, steps in turns.items():
        turn.mkdir()
        (turn / "trajectory.json").write_text(json.dumps({"steps": steps}))

    def rollout(model):
        return read_rollout(list(turns), AgentSettings(name="aider", model_name=model, resume_trajectory=True), prices)

    known = rollout(f"openai/{CHEAP}")
    assert known.spend.known_usd == pytest.approx(2 * prices.get(CHEAP).cost(Tokens(600, 400, output=50)))
    assert known.reply == "Two."
    assert rollout("nobody/unheard-of").spend.known_usd is None


def test_claude_codes_resumed_transcript_is_priced_once(folder, prices):
    thread = THREADS["claude-three-commits"]
    turns = [folder / name for name in "123"]
    for turn in turns:
        (project := turn / "sessions/projects/-app").mkdir(parents=True)
        shutil.copy(next(SAMPLE.rglob(f"{thread['id']}.jsonl")), project)

    once, resumed = (read_rollout(each, AgentSettings(name="claude-code"), prices) for each in (turns[:1], turns))

    assert resumed.spend == once.spend and once.spend.known_usd > 0


def test_agents_that_differ_only_in_their_settings_are_not_pooled():
    plain = AgentSettings(name="codex", model_name=f"openai/{CHEAP}")
    agents = [plain, plain, plain.model_copy(update={"skills": ["tdd"]}), plain.model_copy(update={"name": "aider"})]

    assert [each.label for each in contenders_of(agents).values()] == [
        f"harbor:codex:{CHEAP}@default+settings-1",
        f"harbor:codex:{CHEAP}@default+settings-2",
        f"harbor:aider:{CHEAP}@default",
    ]
