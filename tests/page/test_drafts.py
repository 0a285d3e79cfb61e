from thread_replay.page.drafts import DraftEdit, load_draft, save_draft


def test_one_tabs_changes_leave_anothers_alone(tmp_path):
    save_draft(tmp_path, DraftEdit(changes={"replay/edits/a/test": "make", "replay/cap_usd": "3"}))
    save_draft(tmp_path, DraftEdit(changes={"filters/query": "x", "replay/cap_usd": None}))

    assert load_draft(tmp_path).draft == {"replay": {"edits": {"a": {"test": "make"}}}, "filters": {"query": "x"}}


def test_a_list_of_edited_prompts_from_format_1_opens_by_turn(tmp_path):
    (tmp_path / "page.json").write_text('{"format": 1, "draft": {"edits": {"a": {"prompts": [null, "Two!"]}}}}')
    assert load_draft(tmp_path).draft == {"edits": {"a": {"prompts": {"0": None, "1": "Two!"}}}}
