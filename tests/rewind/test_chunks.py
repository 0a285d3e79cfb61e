"""Dividing a thread, and going on from a fork's parent."""

import pytest

from tests.support.corpus import THREADS
from tests.support.project import CORE, said
from tests.support.rewinding import chunks, rewound
from thread_replay.errors import Refusal


@pytest.mark.parametrize("reflog", [True, False])
@pytest.mark.parametrize("name", ["claude-three-commits", "codex-three-commits", "codex-legacy"])
def test_each_chunk_starts_on_its_own_commit_and_together_they_make_the_whole(sample, name, reflog):
    truth = THREADS[name]
    for log in () if reflog else ("HEAD", "refs/heads/main"):
        (sample.repo / ".git/logs" / log).unlink()
    tasks = [each.task for each in chunks(sample, truth["id"], range(1, len(truth["prompts"])))]
    assert [task.baseline.commit for task in tasks] == truth["head_at_each_prompt"]
    assert not any(task.baseline.restored_files for task in tasks)
    assert sorted(path for task in tasks for path in task.reference.files) == truth["changed_files"]
    assert [exchange.prompt.partition("\n\n[")[0] for exchange in tasks[-1].context] == truth["prompts"][:-1]
    assert {task.thread for task in tasks} == {truth["id"]} and len({task.id for task in tasks}) == len(tasks)
    whole = rewound(sample, truth["id"]).task.reference
    assert sum(task.reference.cost_usd for task in tasks) == pytest.approx(whole.cost_usd)
    assert {task.reference.cost_basis for task in tasks} == {"priced"}


def test_uncommitted_work_is_in_the_next_chunks_baseline_and_a_cost_with_gaps_is_a_lower_bound(sample):
    first, second = (each.task for each in chunks(sample, THREADS["claude-interactive"]["id"], [2]))
    assert first.reference.files == second.baseline.restored_files == ["tally/product.py", "tests/test_product.py"]
    assert second.reference.files == ["CHANGELOG.md"]
    assert "lower_bound" in (first.reference.cost_basis, second.reference.cost_basis)


def test_what_the_person_did_between_chunks_is_in_the_baseline(project):
    project.write({"docs/guide.md": "# Dirty\n"})
    thread = project.claude().prompt("One.").read("docs/guide.md").create("a.py", "a\n").create("b.py", "b\n").reply()
    project.clock.tick()
    head = project.sh("echo polished >> a.py; git add a.py; git commit -qm A; echo mine >> core.py; git rev-parse HEAD")
    thread.prompt("Two.").edit("core.py", "return 1", "return 2").reply().prompt("Three.").reply()
    _, second, third = project.chunks(thread, [2, 1])
    assert (second.baseline.commit, second.baseline.restored_files) == (head, ["b.py", "core.py", "docs/guide.md"])
    assert (project.before(second, "core.py"), second.caveats) == (CORE + "mine\n", [])
    assert project.before(third, "core.py") == project.after(second, "core.py")


def test_a_shell_edit_that_nothing_shows_is_named_in_the_next_chunk(project):
    thread = project.claude().prompt("One.").bash("echo 1 >> core.py").reply().prompt("Two.").reply()
    said(project.chunks(thread, [1])[1], "files_missing", "core.py")


def test_chunks_of_a_thread_outside_git_and_their_share_of_the_override(project):
    fresh = project.home / "fresh"
    thread = project.claude(fresh, "").prompt("One.").create("a.py", "a\n").reply().prompt("yes").edit("a.py", "a", "b")
    first, second = project.chunks(thread, [1], baseline="empty", prompts=["Make a.", "Make it b."], test="true")
    assert (project.before(first, "a.py"), project.before(second, "a.py")) == (None, "a\n")
    assert ([prompt.text for prompt in second.prompts], second.test) == (["Make it b."], "true")
    with pytest.raises(Refusal, match="one prompt for each turn"):
        project.chunks(thread, [1], prompts=["Only one."])


@pytest.mark.parametrize("number", [0, 2, -1])
def test_a_split_outside_the_thread_is_refused(project, number):
    with pytest.raises(Refusal, match="from 1 to 1"):
        project.chunks(project.claude().prompt("One.").reply().prompt("Two.").reply(), [number])


def test_a_fork_goes_on_from_its_parents_uncommitted_work(project):
    git = {"commit_hash": project.start}
    parent = project.codex(git=git).prompt("Add a.").change("a.py", type="add", content="a\n").reply("Added.")
    fork = project.codex(git=git, forked_from_id=parent.save())
    fork.rows += parent.rows
    fork.prompt("Make it b.").change("a.py", type="update", unified_diff="@@ -1 +1 @@\n-a\n+b\n").reply()
    task = project.task(fork)
    assert [(each.prompt, each.reply) for each in task.context] == [
        ("Add a.\n\n[Files that you then changed: a.py.]", "Added.")
    ]
    assert (project.before(task, "a.py"), project.after(task, "a.py")) == ("a\n", "b\n")


def test_a_chunks_checks_count_turns_as_the_thread_does(project):
    thread = project.claude().prompt("Look.").reply().prompt("List some options.").reply().prompt("Option 2.").reply()
    _, second = project.chunks(thread, [1])
    said(second, "follow_ups_depend", "3")
    assert "earlier_turns" in [check.code for check in second.checks]
