"""Changing an agent's default model in its configuration's text."""

import pytest

from thread_replay.agents.defaults import defaults_in, with_defaults
from thread_replay.errors import Refusal

CONFIG = '# Mine.\nmodel = "old"  # the dear one\n\n[tools]\n# Keep this.\nmodel = "other"\n'
CHANGED = CONFIG.replace('"old"  # the dear one\n', '"new"  # the dear one\nmodel_reasoning_effort = "low"\n')


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "Windows"])
def test_comments_line_ends_and_other_tables_stay(saved):
    assert with_defaults(saved(CONFIG), "codex", ("new", "low")) == saved(CHANGED)
    assert with_defaults(saved(CHANGED), "codex", ("old", None)) == saved(CONFIG)


@pytest.mark.parametrize("text", ["", "[tools]\nweb = true", 'profile = "work"\n[profiles.work]\nmodel = "old"\n'])
def test_the_key_goes_where_it_counts(text):
    changed = with_defaults(text, "codex", ("new", "low"))
    assert defaults_in(changed, "codex") == ("new", "low") and "old" not in changed


def test_claude_codes_settings_keep_their_other_keys_and_indent():
    changed = with_defaults('{\n    "theme": "dünn"\n}\n', "claude", ("sonnet", "low"))
    assert changed == '{\n    "theme": "dünn",\n    "model": "sonnet",\n    "effortLevel": "low"\n}\n'


@pytest.mark.parametrize(("text", "agent"), [("model = ", "codex"), ("[1]", "claude"), ("{,}", "claude")])
def test_a_broken_file_is_refused(text, agent):
    with pytest.raises(Refusal, match="left as it is"):
        with_defaults(text, agent, ("new", "low"))
