"""No key in the person's work reaches a model, in a message or in a file that is put out for it."""

import json

from tests.support.scripts import output_of
from tests.support.world import CHEAP, DEAR
from thread_replay.demo.responses import Reply, add_file, say, shell
from thread_replay.workspace.git.commands import Git

KEYS = [f"ghp_{number}{'Zx81' * 9}" for number in range(3)]


def test_keys_are_masked_for_the_contender_and_the_reviewer_and_the_preview_counts_them(world):
    git = Git(world.repo)
    for key, filler in ((KEYS[0], ""), (KEYS[1], "# too long for a message\n" * 2000)):
        (world.repo / "deploy.py").write_text(f'TOKEN = "{key}"\nsecret_key = derive_key_256\n{filler}')
        git("add", "deploy.py")
        git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", f"Deploy with {KEYS[2]}")
    (world.scratch.codex_home / "AGENTS.md").write_text("Always prefer A.")

    def script(request):
        look = shell("grep -h -e TOKEN -e secret_key $TMPDIR/*.txt deploy.py; git show HEAD:deploy.py; git diff")
        first = look if request.model == DEAR else add_file("made.txt", "made\n")
        return Reply([say("Done.") if request.index else first])

    world.model.script = script
    preview = world.preview(threads=[], commits=["HEAD"], repo=str(world.repo), reviewer=DEAR, cap_usd=20)
    world.finish(world.start(preview))

    notices = {notice.code: notice for notice in preview.notices}
    assert "3 secrets" in notices["masked_keys"].text
    assert "home_instructions_reach_judge" in notices
    assert {request.model for request in world.model.requests} == {CHEAP, DEAR}
    assert "Zx81" not in json.dumps([request.body for request in world.model.requests])
    seen = next(output_of(request) for request in world.model.requests if request.model == DEAR and request.index)
    assert seen.count("[masked]") >= 4
    assert "derive_key_256" in seen
