"""A proposed split reaches the tools and the page."""

from playwright.sync_api import expect

from tests.support.browser import set_up
from tests.support.transcripts import Claude
from tests.support.world import CHEAP
from thread_replay.workspace.git.commands import Git


def test_a_thread_that_worked_on_two_commits_is_offered_its_split(world, open_page):
    git = Git(world.repo)
    last, first = git("rev-parse", "HEAD"), git("rev-list", "--max-parents=0", "HEAD")
    thread = Claude(world.scratch).prompt("Note it.").status(last).create("note.txt", "A note.\n").reply()
    thread.prompt("Now the same on the first commit.").bash(f"git checkout {first}")
    (world.repo / "tally/core.py").write_text(git("show", f"{first}:tally/core.py") + "\n")
    thread.edit("tally/core.py", "def ", "def old_").reply().save()

    assert world.call("inspect", thread=thread.id).suggested_split == [1]
    assert "`split_after` to cut it after turn 1," in " ".join(world.cli("inspect", thread.id).stdout.split())
    tab = open_page()
    set_up(tab, [thread.id], [CHEAP])
    expect(tab.locator("main")).not_to_contain_text("split_after")
    tab.get_by_role("link", name="In chunks").first.click()
    expect(tab.get_by_label("Whole thread")).to_be_focused()
    tab.get_by_label("In chunks").check()
    tab.get_by_label("Split after turn 1 suggested").check()
    expect(tab.locator("#chunks > li")).to_contain_text([last[:10], first[:10]])
