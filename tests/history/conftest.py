import pytest

from thread_replay.demo.scratch import Scratch


@pytest.fixture
def home(tmp_path):
    """A scratch home with no threads yet."""
    return Scratch(tmp_path / "a hôme", "codex")
