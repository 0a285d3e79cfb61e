from thread_replay.page.watching import progress_of
from thread_replay.records.base import now
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run


def test_what_was_not_needed_is_no_part_of_the_total():
    kinds = [{"state": "done"}, {"state": "skipped"}, {"state": "skipped", "unneeded": True}]
    kinds.append({"state": "skipped", "started_at": now()})  # a review with nothing to judge, or a run cut short
    specs = [RunSpec(kind="any", task="a", role=role) for role in ("work", "review")]
    runs = [(spec, Run(id=spec.id, **kind)) for spec in specs for kind in kinds]

    work, reviews = (progress_of(runs, role) for role in ("work", "review"))

    assert (work.states, work.unneeded) == ({"done": 1, "skipped": 2}, 1)
    assert (reviews.states, reviews.unneeded) == ({"done": 1, "skipped": 1}, 2)
