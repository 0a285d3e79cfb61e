import pytest

from thread_replay.engine.estimates import scaled_seconds
from thread_replay.records.tasks import Reference, Task
from thread_replay.replay.follow_ups.secrecy import HiddenAnswer

PATCH = b"""+++ b/stats/quartiles.py
+def median(values):
+    # please sort first
+    halfWay = old_helper(values)
+    return total
"""


@pytest.fixture
def secrets(tmp_path):
    (tmp_path / "patch").write_bytes(PATCH)
    reference = Reference(basis="edits", files=["stats/quartiles.py"], patch_path=tmp_path / "patch")
    return HiddenAnswer.of(Task(id="t", title="t", reference=reference))


@pytest.mark.parametrize(
    ("message", "known", "leaks"),
    [
        ("Call it median.", "", True),
        ("Call it median.", "Add a Median.", False),
        ("Use halfWay there.", "", True),
        ("Return `total`.", "", True),
        ("Put it in quartiles.py.", "", True),
        ("Add:\n# please sort first", "", True),
        ("Sort first please, and give the total.", "", False),
        ("Use old_helper().", "", False),
    ],
)
def test_only_what_the_reference_alone_has_is_a_leak(secrets, message, known, leaks):
    assert secrets.leaked_by(message, known, lambda name: name == "old_helper") == leaks


def test_a_placeholder_stands_only_for_a_line_that_the_person_typed(secrets):
    said = "Add def median(values): and return total"
    assert secrets.hide(said, contenders_own="return total") == "Add [[line 1]] and return total"
    assert secrets.restore("[[line 1]] [[line 2]]") == "def median(values): "


@pytest.mark.parametrize(("original", "limit"), [(None, 30), (5, 30), (42, 130), (900, 360)])
def test_a_time_limit_is_scaled_to_history(original, limit):
    task = Task(id="t", title="t", reference=Reference(basis="edits", seconds=original and original * 60))
    assert scaled_seconds(task, 30) == limit * 60
