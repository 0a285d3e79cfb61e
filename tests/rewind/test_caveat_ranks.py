from thread_replay.records.caveats import grouped_caveats
from thread_replay.records.tasks import Check, Reference, Task
from thread_replay.rewind.readiness.checks import blocked, caveat


def task(name, *checks, basis="edits"):
    return Task(id=name, title=name, checks=list(checks), reference=Reference(basis=basis))


def test_caveats_are_grouped_by_cause_and_ranked():
    pushed = caveat("It pushed.", "Nothing.", "minor")
    tasks = [
        task("a", pushed, caveat("It used skills: x.", "Say it."), Check(level="ok", message="Fine.")),
        task("b", pushed, caveat("It used skills: y.", "Say it."), caveat("Commit 1 is odd.", "", topic="It is odd")),
        task("c", pushed, caveat("It opens with: a link.", "Paste it.", "unfit")),
    ]

    assert [(group.rank, group.line) for group in grouped_caveats(tasks)] == [
        ("unfit", "c: It opens with: a link."),
        ("verdict", "2 tasks: It used skills."),
        ("verdict", "b: Commit 1 is odd."),
        ("minor", "3 tasks: It pushed."),
    ]
    assert tasks[0].caveats == ["It used skills: x.", "It pushed."]


def test_which_tasks_are_fit_for_a_verdict():
    assert task("a", caveat("Doubt.", "")).fit_for_verdict
    assert not task("b", caveat("Out of reach.", "", "unfit")).fit_for_verdict
    assert not task("c", blocked("Gone.", "")).fit_for_verdict
    assert not task("d", basis="unknown").fit_for_verdict
