from thread_replay.records.tasks import Reference, Task, grouped_caveats
from thread_replay.rewind.readiness.checks import blocked, caveat, caveat_on, note


def task(name, *checks, basis="edits"):
    return Task(id=name, title=name, checks=list(checks), reference=Reference(basis=basis))


def test_caveats_are_grouped_by_code_and_ranked():
    pushed = caveat("pushed", "It pushed.", "Nothing.", "minor")
    x, y = (caveat_on("skills", "It used skills", [name], "Say it.") for name in "xy")
    tasks = [
        task("a", pushed, x, note("fine", "Fine.")),
        task("b", pushed, y, caveat("odd", "It used skills: oddly.")),
        task("c", pushed, caveat("link", "It opens with a link.", "Paste it.", "unfit")),
    ]

    assert [(group.rank, group.line) for group in grouped_caveats(tasks)] == [
        ("unfit", "c: It opens with a link."),
        ("verdict", "2 tasks: It used skills."),
        ("verdict", "b: It used skills: oddly."),
        ("minor", "3 tasks: It pushed."),
    ]
    assert tasks[0].caveats == [x.text, pushed.text]


def test_a_tasks_fitness_is_that_of_its_gravest_check():
    doubt, unfit = caveat("doubt", "Doubt."), caveat("reach", "Out of reach.", rank="unfit")
    tasks = {
        "sound": task("a", note("fine", "Fine."), caveat("small", "Small.", rank="minor")),
        "doubtful": task("b", doubt),
        "unreferenced": task("c", doubt, basis="unknown"),
        "unfit": task("d", doubt, unfit, basis="unknown"),
        "blocked": task("e", unfit, blocked("gone", "Gone.", "")),
    }
    assert [each.fitness for each in tasks.values()] == list(tasks)
    assert [name for name, each in tasks.items() if each.fit_for_verdict] == ["sound", "doubtful"]
