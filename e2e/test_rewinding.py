"""What rewinding works out reaches the real Codex, the workspace and the results."""

import base64
import json
import re

import pytest

from tests.support.corpus import THREADS, thread_id
from tests.support.scripts import output_of, runs_then_says
from tests.support.transcripts import PNG, Claude
from tests.support.world import CHEAP
from thread_replay.api.threads import THREADS as LIST
from thread_replay.errors import Refusal
from thread_replay.workspace.git.commands import Git

FREE = ("--model", CHEAP, "--reviewer=none", "--test=none")


def last_request(world, prompt):
    return [request for request in world.model.requests if request.prompt == prompt][-1]


def test_a_fork_has_its_conversation_a_command_its_expansion_and_a_prompt_its_image(world):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    thread = Claude(world.scratch).prompt([{"type": "text", "text": "Match this."}, image]).reply()
    thread.prompt("<command-name>/tidy</command-name><command-args>core</command-args>")
    thread.prompt(f"Tidy {world.repo}/tally/core.py.", isMeta=True).reply().save()
    fork, parent = THREADS["codex-fork"], THREADS["codex-person-commits"]
    baseline = {thread.id: {"baseline": "HEAD", "prompts": ["Match this one.", "/tidy core"]}}

    assert world.replay(threads=[thread.id, fork["id"]], overrides=baseline).state == "complete"

    forked = last_request(world, fork["prompts"][0])
    assert parent["prompts"][0] in "".join(forked.texts("user")[:-1])
    assert not any(request.prompt == parent["prompts"][0] for request in world.model.requests)
    last = next(request for request in world.model.requests if request.prompt.startswith("Tidy "))
    assert last.prompt.endswith("/tally/core.py.") and str(world.repo) not in last.prompt
    parts = [part for item in last.body["input"] if item.get("role") == "user" for part in item["content"]]
    [sent] = [part["image_url"] for part in parts if "image_url" in part]
    assert base64.b64decode(sent.partition(",")[2]).startswith(b"\x89PNG")
    assert world.call("inspect", thread=thread.id).prompts == ["Match this.", "/tidy core"]


def test_each_chunk_runs_on_its_own_files_with_the_earlier_turns(world):
    thread = THREADS["claude-three-commits"]
    world.model.script = runs_then_says("ls tally")

    status = world.replay(threads=[thread["id"]], split_after=[2])

    first, second = (last_request(world, thread["prompts"][turn]) for turn in (0, 2))
    assert "core.py" in output_of(first) and "median.py" not in output_of(first)
    assert "mode.py" in output_of(second) and "spread.py" not in output_of(second)
    assert thread["prompts"][1] in "".join(second.texts("user")[:-1])
    early, late = (world.call("compare", task=run.task).reference for run in status.runs)
    assert "tally/mode.py" in early.files and "tally/spread.py" in late.files
    assert not {*early.files} & {*late.files}
    whole = world.call("inspect", thread=thread["id"])
    assert early.cost_usd + late.cost_usd == pytest.approx(whole.cost_usd)
    with pytest.raises(Refusal, match="Several threads always replay whole"):
        world.preview(threads=[thread["id"], thread_id("codex-three-commits")], split_after=[1])


def test_the_workspace_is_prepared_as_previewed_and_none_of_that_is_in_the_patch(world):
    files = {
        ".git/info/exclude": "local.toml\n.env*\n",
        ".worktreeinclude": "local.toml\n.env*\n",
        ".codex/environments/environment.toml": '[setup]\nscript = "echo installed > tool; echo set >> README.md"\n',
        "local.toml": "copied",
        ".env": "named",
        ".env.production": "withheld",
    }
    for name, text in files.items():
        (world.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (world.repo / name).write_text(text)
    thread = thread_id("claude-dirty-start")
    overrides = json.dumps({thread[:8]: {"include": [".env"]}})
    world.model.script = runs_then_says("cat tool local.toml .env* tally/core.py; echo new > made.txt")

    shown = world.cli("preview", thread, *FREE, "--overrides", overrides).stdout
    assert world.cli(*re.search(r"thread-replay (start .*)", shown)[1].split()).returncode == 0
    [run] = world.finish().runs

    assert "echo installed > tool" in shown and ".env, local.toml" in shown
    seen = output_of(world.model.requests[-1])
    assert all(word in seen for word in ("installed", "copied", "named", "def minimum")) and "withheld" not in seen
    compared = world.call("compare", task=run.task)
    assert compared.runs[0].files == ["made.txt"]
    [caveat] = [caveat for caveat in compared.tasks[0].caveats if "look like secrets" in caveat]
    assert ".env.production" in caveat and caveat in compared.report_path.read_text()


def test_blocked_threads_are_refused_together_then_skipped_or_corrected(world):
    fresh = world.home / "fresh"
    fresh.mkdir()
    outside = Claude(world.scratch, fresh).prompt("Start an app.").create("app.py", "print()\n").reply().save()
    lost = Claude(world.scratch, world.home / "gone").prompt("Fix it.").reply().save()
    world.model.script = runs_then_says("echo files: $(ls); echo 1 > app.py")

    refused = world.cli("preview", outside, lost, thread_id("claude-question"), *FREE)
    assert refused.returncode == 1
    assert all(words in refused.stderr for words in ("is not a git repository", "is missing", "skip_blocked"))
    status = world.replay(threads=[outside, lost], overrides={outside: {"baseline": "empty"}}, skip_blocked=True)

    assert re.search(r"files:(\\n|$)", output_of(world.model.requests[-1]), re.MULTILINE)
    compared = world.call("compare", task=status.runs[0].task)
    assert compared.runs[0].files == compared.reference.files == ["app.py"]
    [skipped] = world.call("compare").skipped
    assert skipped.id == lost and "is missing" in skipped.caveats[0]


def test_inspect_shows_what_overrides_and_the_network_change(world):
    thread = THREADS["claude-three-commits"]
    moved = world.repo.rename(world.home / "moved")
    first, end = Git(moved)("rev-list", "--reverse", f"{thread['start_commit']}..HEAD").split()[:2]
    override = {"repo": str(moved), "baseline": first, "end_commit": end, "prompts": ["Add mode."], "test": "true"}

    def inspected(*options):
        return json.loads(world.cli("inspect", thread["id"], "--json", *options).stdout)

    assert inspected()["readiness"] == "blocked"
    given = inspected("--override", json.dumps(override), "--network")
    assert (given["baseline"]["commit"], given["baseline"]["basis"], given["prompts"]) == (
        first,
        "given",
        ["Add mode."],
    )
    assert "tally/mode.py" in given["reference"]["files"] and "tally/median.py" not in given["reference"]["files"]
    [task] = world.preview(threads=[thread["id"]], overrides={thread["id"]: override}, network=True, test=None).tasks
    assert (task.test, task.network) == ("true", True)
    assert any("The network is on" in caveat for caveat in task.caveats)


def test_the_calling_thread_is_not_listed(world):
    calling, client = thread_id("codex-subagent"), world.scratch.client()
    everything = {thread.id for thread in world.call("threads").threads}
    client.caller.thread = calling

    listed = client.call(LIST, LIST.request())

    assert everything - {thread.id for thread in listed.threads} == {calling}
    assert listed.total == len(everything) - 1


def test_a_bad_file_is_reported_although_no_thread_is_found(world):
    (world.scratch.codex_home / "sessions/rollout-torn.jsonl").write_text('{"type": "sess')

    shown = world.cli("threads", "no-such-word").stdout

    assert "No thread matches" in shown and "transcript problem" in shown
