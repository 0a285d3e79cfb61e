"""Changing an agent's default model in its configuration's text."""

import pytest

from thread_replay.agents.registry import AGENTS
from thread_replay.agents.settings import replace_config
from thread_replay.errors import Refusal

CODEX = AGENTS["codex"].settings
CONFIG = '# Mine.\nmodel = "old"  # the dear one\n\n[tools]\n# Keep this.\nmodel = "other"\n'
CHANGED = CONFIG.replace('"old"  # the dear one\n', '"new"  # the dear one\nmodel_reasoning_effort = "low"\n')


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "Windows"])
def test_comments_line_ends_and_other_tables_stay(saved):
    assert CODEX.with_defaults(saved(CONFIG), ("new", "low")) == saved(CHANGED)
    assert CODEX.with_defaults(saved(CHANGED), ("old", None)) == saved(CONFIG)


@pytest.mark.parametrize("text", ["", "[tools]\nweb = true", 'profile = "work"\n[profiles.work]\nmodel = "old"\n'])
def test_the_key_goes_where_it_counts(text):
    changed = CODEX.with_defaults(text, ("new", "low"))
    assert CODEX.defaults_in(changed) == ("new", "low") and "old" not in changed


def test_claude_codes_settings_keep_their_other_keys_and_indent():
    changed = AGENTS["claude"].settings.with_defaults('{\n    "theme": "dünn"\n}\n', ("sonnet", "low"))
    assert changed == '{\n    "theme": "dünn",\n    "model": "sonnet",\n    "effortLevel": "low"\n}\n'


@pytest.mark.parametrize(("text", "agent"), [("model = ", "codex"), ("[1]", "claude"), ("{,}", "claude")])
def test_a_broken_file_is_refused(text, agent):
    with pytest.raises(Refusal, match="left as it is"):
        AGENTS[agent].settings.with_defaults(text, ("new", "low"))


@pytest.mark.parametrize(
    ("now", "mode", "cause"), [(CONFIG + "a = 1\n", 0o600, "edited"), (CONFIG, 0o444, "read-only")]
)
def test_a_file_that_was_edited_meanwhile_or_is_read_only_stays_as_it_is(tmp_path, now, mode, cause):
    (real := tmp_path / "real.toml").write_text(now)
    real.chmod(mode)
    (link := tmp_path / "config.toml").symlink_to(real)

    with pytest.raises(Refusal, match=cause):
        replace_config(link, CONFIG, CHANGED, tmp_path / "backup")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {real: now, link: now}
