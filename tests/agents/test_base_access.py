"""Under either agent, a run reads its own base, and can neither write it nor read another."""

import pytest

from thread_replay.records.tasks import Baseline
from thread_replay.workspace.git.bases import build_base
from thread_replay.workspace.slots import Slots

pytestmark = pytest.mark.anyio


async def test_only_the_runs_own_base_is_readable_and_it_is_not_writable(rig):
    [own] = rig.workspace.borrowed
    slot = Slots.of(rig.scratch.state).take(rig.scratch.state / "work/other")
    other = build_base(slot, None, Baseline(commit=None, basis="empty")).folder
    probe = f"cat {own}/HEAD && echo FOUND-$((1)); cat {other}/HEAD && echo FOUND-$((2)); touch {own}/objects/planted"

    found = await rig.output(rig.runs(probe))

    assert ("FOUND-1" in found, "FOUND-2" in found, (own / "objects/planted").exists()) == (True, False, False)
