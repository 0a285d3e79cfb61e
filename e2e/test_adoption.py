"""Adopting a model changes the person's configuration only where that is safe."""

import pytest

from tests.support.scripts import runs_then_says
from tests.support.world import CHEAP
from thread_replay.errors import Refusal


def test_a_changed_provider_or_a_read_only_file_is_refused_and_nothing_changes(world):
    world.model.script = runs_then_says("true")
    world.replay()
    config = world.scratch.codex_home / "config.toml"

    def refused(cause, **arguments):
        files = {path: path.read_bytes() for path in config.parent.glob("*config.toml*")}
        with pytest.raises(Refusal, match=cause):
            world.call("adopt", yes=True, **arguments)
        assert {path: path.read_bytes() for path in config.parent.glob("*config.toml*")} == files

    def use_provider(old, new):
        config.write_text(config.read_text().replace(old, new))

    use_provider("mock", "other")
    refused("measured at mock .* now uses other", model=CHEAP)
    use_provider("other", "mock")
    config.chmod(0o400)
    refused("read-only", model=CHEAP)
    config.chmod(0o600)
    assert world.call("adopt", yes=True, model=CHEAP).written
    use_provider("mock", "other")
    refused("another provider", undo=True)
