from thread_replay.page.drafts import DraftEdit, load_draft, save_draft


def test_one_tabs_changes_leave_anothers_alone(tmp_path):
    save_draft(tmp_path, DraftEdit(changes={"replay/edits/a/test": "make", "replay/cap_usd": "3"}))
    save_draft(tmp_path, DraftEdit(changes={"filters/query": "x", "replay/cap_usd": None}))

    assert load_draft(tmp_path).draft == {"replay": {"edits": {"a": {"test": "make"}}}, "filters": {"query": "x"}}
