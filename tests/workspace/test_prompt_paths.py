from pathlib import Path

import pytest

from thread_replay.workspace.prompt_paths import localise


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("See /home/dev/src/my shop/a.py.", "See /slot/a.py."),
        ("In ~/src/my shop, and `~/src/my\\ shop/a.py`", "In /slot, and `/slot/a.py`"),
        ('cd "$HOME/src/my shop"; ls ${HOME}/src/my\\ shop', 'cd "/slot"; ls /slot'),
        ("Not ~/src/my shop-two or ~/src", "Not ~/src/my shop-two or ~/src"),
    ],
)
def test_each_spelling_of_the_checkout_leads_to_the_workspace(typed, sent):
    assert localise(typed, [Path("/home/dev/src/my shop")], Path("/home/dev"), Path("/slot")) == sent
