"""Which runs of an earlier batch stand in for those that are wanted."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from thread_replay.planning.missing import Wanted, is_settled, taken_over
from thread_replay.records.models import Contender, ModelChoice
from thread_replay.records.plans import Plan
from thread_replay.records.runs import BatchRecord
from thread_replay.records.tasks import Reference, Task
from thread_replay.records.work import purposes_of
from thread_replay.replay.design import Design, Options
from thread_replay.rewind.tasks import Rewound
from thread_replay.storage.batch import Batch


@st.composite
def designs(draw):
    def some(*options):
        return draw(st.lists(st.sampled_from(options), min_size=1, unique=True))

    one, other = (ModelChoice(name=name, effort="low") for name in ("one", "other"))
    contenders = some(Contender(model=one), Contender(model=other), Contender(model=one, variant="terse"))
    test, reviewer = draw(st.sampled_from((None, "make", "tox"))), draw(st.sampled_from((None, one, other)))
    references = {"thread": Reference(basis="edits"), "prompt": None}
    found = [Rewound(Task(id=name, title="", test=test, reference=references[name]), []) for name in some(*references)]
    return Design(contenders, found, draw(st.integers(1, 2)), Options(margin=0.2, reviewer=reviewer), [], [])


def ended(design, chance):
    limits = {"cap_usd": 1, "run_seconds": 1, "allowance_share": 1, "prices": {}, "accounts": []}
    plan = Plan(mode="replay", title="", tasks=design.tasks, runs=design.runs(), **limits)
    batch = Batch(BatchRecord(id="b", key="k", mode="replay", title="", cap_usd=1), plan, Path("unused"))
    for run in batch.runs.values():
        run.state = chance.choice(["done", "done", "failed", "skipped"])
    return batch


@given(designs(), designs(), st.randoms())
def test_an_extension_is_the_whole_design_and_makes_nothing_twice(old, new, chance):
    earlier, wanted = ended(old, chance), new.runs()
    held = purposes_of(earlier.plan.runs, old.tasks)

    runs = taken_over(Wanted("replay", "", new.tasks, wanted, None, None, {}), [earlier], retry=False)

    purposes = purposes_of(runs, new.tasks)
    assert list(purposes.values()) == list(purposes_of(wanted, new.tasks).values())
    for spec in runs:
        assert set(spec.after) <= purposes.keys()
        assert held[spec.id] == purposes[spec.id] if spec.id in held else purposes[spec.id] not in held.values()


@given(designs(), st.randoms())
def test_a_retry_keeps_what_is_settled_unless_its_trial_is_made_again(design, chance):
    earlier = ended(design, chance)

    runs = taken_over(Wanted("replay", "", design.tasks, earlier.plan.runs, None, None, {}), [earlier], retry=True)

    for old, new in zip(earlier.plan.runs, runs, strict=True):
        rests_on = [old.id, *(run for run in old.after if earlier.specs[run].role == "work")]
        assert (new.id == old.id) == all(is_settled(earlier.specs[run], earlier.runs[run]) for run in rests_on)
