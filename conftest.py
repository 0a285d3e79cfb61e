"""Fixtures for tests/ and e2e/. Everything is real but the model, and nothing touches the real home."""

import tempfile
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from tests.support.corpus import add_history, add_repository
from tests.support.programs import codex_under_test
from tests.support.world import World
from thread_replay.demo.responses import Reply, ScriptedResponses, add_file, in_order, say
from thread_replay.demo.scratch import Scratch
from thread_replay.workspace.folders import remove_folder

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def folder():
    """Outside the system's temporary folder: the seal denies all of that, which would hide its other faults."""
    parent = platformdirs.user_cache_path("thread-replay-tests", ensure_exists=True)
    path = Path(tempfile.mkdtemp(dir=parent)).resolve()
    yield path
    remove_folder(path)


@pytest.fixture
def sample(folder):
    """A scratch home with the sample repository and its threads."""
    scratch = Scratch(folder / "home", codex_under_test())
    add_repository(scratch)
    add_history(scratch)
    return scratch


@pytest.fixture
def world(sample):
    """The sample home with a scripted model, which by default writes one file and says so."""
    script = in_order(Reply([add_file("made.txt", "made\n")]), Reply([say("Made it.")]))
    with ScriptedResponses(script) as model, World(sample, model) as world:
        yield world
