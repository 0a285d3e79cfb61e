"""What the readers find reaches the list, the preview and the doctor."""

from tests.support.transcripts import Claude, Codex


def test_threads_are_found_through_a_link_to_their_folder(world):
    link = world.home / "link"
    link.symlink_to(world.repo)
    ids = {Claude(world.scratch, cwd).prompt("Linked work.").reply().save() for cwd in (link, world.repo)}
    for typed in (link, world.repo, world.repo.name):
        assert {thread.id for thread in world.call("threads", query="linked", repo=str(typed)).threads} == ids


def test_the_estimate_and_the_cap_allow_for_output_that_was_not_counted(world):
    def preview(output_tokens, stop_reason):
        given = {"file_path": str(world.repo / "large.py"), "content": "total = 1\n" * 2_900}
        call = {"type": "tool_use", "id": "a", "name": "Write", "input": given}
        thread = Claude(world.scratch).prompt("Write it.")
        thread.reply([call], {"output_tokens": output_tokens}, stop_reason=stop_reason)
        thread.prompt([{"type": "tool_result", "tool_use_id": "a", "content": "File created successfully"}])
        return world.preview(threads=[thread.reply().save()], overrides={thread.id: {"baseline": "HEAD"}})

    counted, undercounted = preview(10_000, "tool_use"), preview(126, None)
    assert counted.estimate_usd <= undercounted.estimate_usd < 1.5 * counted.estimate_usd
    assert undercounted.cap_usd >= counted.cap_usd
    assert "evidently wrote" in undercounted.model_dump_json() and "evidently" not in counted.model_dump_json()
    assert any("standard service tier" in line for line in counted.summary)


def test_the_model_that_reviews_approvals_is_explained(world):
    world.configure('[prices."acme-coder-9"]\ninput = 1\noutput = 2')
    Codex(world.scratch).prompt("Go.").line("turn_context", model="codex-auto-review").reply().save()
    [check] = [check for check in world.call("doctor").checks if check.name == "prices"]
    assert "answers Codex's approval requests" in check.message and not check.remedy
    assert "no published price" in world.call("prices").next_step
