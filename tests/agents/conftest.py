import pytest

from tests.support.agents import ClaudeRig, CodexRig
from tests.support.corpus import add_repository
from tests.support.programs import codex_under_test
from thread_replay.demo.scratch import Scratch


@pytest.fixture(params=[CodexRig, ClaudeRig], ids=["codex", "claude"])
def rig(request, folder):
    yield from _rig(request.param, folder)


@pytest.fixture
def claude(folder):
    yield from _rig(ClaudeRig, folder)


@pytest.fixture
def codex(folder):
    yield from _rig(CodexRig, folder)


def _rig(kind, folder):
    scratch = Scratch(folder / "home", codex_under_test())
    add_repository(scratch)
    with kind.server(script=None) as model:
        yield kind(scratch, model)
