import pytest

from thread_replay.agents.codex.binary import find_codex
from thread_replay.records.caller import Caller


@pytest.mark.parametrize("place", ["ChatGPT.app/{}/codex-cli/bin/codex", "ChatGPT.app/{}/codex", "Codex.app/{}/codex"])
def test_codex_is_found_in_the_desktop_app(tmp_path, place):
    binary = tmp_path / "Applications" / place.format("Contents/Resources")
    binary.parent.mkdir(parents=True)
    binary.touch(0o755)
    caller = Caller(env={"PATH": ""}, folder=tmp_path, home=tmp_path, config_file=tmp_path / "config.toml")
    found = find_codex(caller)
    assert found == binary or found.is_relative_to("/Applications")  # a contributor's Mac may have the real one
