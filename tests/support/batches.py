"""Replay batches written straight to disk, for cases that would take hundreds of real runs."""

import random
from dataclasses import dataclass, field

from thread_replay.api.comparisons import Comparison
from thread_replay.records.base import new_id
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.runs import BatchRecord, Run
from thread_replay.records.tasks import Baseline, Check, Prompt, Reference, Task
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price, Spend
from thread_replay.replay.compare import of_batch
from thread_replay.scoring.judge.ballots import Ballot
from thread_replay.scoring.outcomes import outcomes, task_tests
from thread_replay.scoring.outputs import BALLOTS_FILE, KNOWN_ANSWER, TESTS_FILE, Reviewed, Suite, SuiteResults
from thread_replay.storage.batch import Batch

PATCH = b'''diff --git a/tally/core.py b/tally/core.py
index 1111111..2222222 100644
--- a/tally/core.py
+++ b/tally/core.py
@@ -4,3 +4,6 @@ def total(values):
 def mean(values):
-    return total(values) / len(values)
+    """Return the average. Raise ValueError for an empty list."""
+    if not values:
+        raise ValueError("mean of empty list")
+    return total(values) / len(values)  # never 0 here
 # the end
'''
REFERENCE_PATCH = PATCH.replace(b"mean of empty list", b"no values")
_WINNERS = {"win": ("A", "B"), "tie": ("tie", "tie"), "loss": ("B", "A"), "split": ("A", "A")}


@dataclass
class Builder:
    folder: object
    margin: float = 0.2
    audited: bool = True
    """Whether a reviewer that was given no pairs with `plant` gets one for each task, and is right on all."""
    batch: Batch = field(init=False)
    _planted: set = field(default_factory=set)

    def __post_init__(self):
        details = {"margin": self.margin, "historical_prices": {"gpt-5.6-sol": {"input": 1, "output": 1}}}
        limits = {"cap_usd": 200, "run_seconds": 60, "allowance_share": 0.8, "details": details}
        plan = Plan(mode="replay", title="A batch", tasks=[], runs=[], prices={}, accounts=[], **limits)
        record = BatchRecord(id=new_id(), key="key", mode="replay", title=plan.title, cap_usd=200, state="complete")
        self.batch = Batch(record, plan, self.folder)

    def task(self, usd=1.0, basis="priced", reference=True, caveat=None, text="Fix mean().", **fields):
        patch = self.folder / "reference.diff"
        patch.write_bytes(REFERENCE_PATCH)
        old = Reference(
            basis="edits",
            files=["tally/core.py"],
            patch_path=patch,
            reply=f"Done: {text}",
            seconds=300,
            cost_usd=usd,
            cost_basis=basis,
            tokens={"gpt-5.6-sol": Tokens(1000)},
        )
        task = Task(
            id=new_id(),
            title=text,
            prompts=[Prompt(text=text)],
            baseline=Baseline(commit="5e" * 20, basis="recorded"),
            reference=old if reference else None,
            checks=[Check(code="doubt", text=caveat)] if caveat else [],
            **fields,
        )
        self.batch.plan.tasks.append(task)
        self.batch.tasks[task.id] = task
        return task

    def run(self, task, model, verdict=None, usd=0.5, state="done", patch=PATCH, control=False, **fields):
        """With a review against the reference, if there is a `verdict`.

        At the historical model's prices its tokens cost `repriced`, or else what the task did at the time.
        """
        repriced = fields.pop("repriced", (task.reference and task.reference.cost_usd) or 1)
        spend = Spend(reported_usd=usd or 0, requests=int(usd is not None), tokens=Tokens(round(repriced * 1e6)))
        name, _, effort = model.partition("@")
        choice = ModelChoice(name=name, effort=effort or "medium")
        self.batch.plan.prices[name] = Price(input=1.25, output=10, cache_read=0.125)
        spec = RunSpec(kind="task", task=task.id, model=choice, details={"control": control})
        if control:
            self.batch.plan.details["usual"] = [choice.label]
        fields = {"agent_seconds": 150, "files": ["tally/core.py"] if patch else [], "tree": "t", **fields}
        self._add(spec, state=state, spend=spend, **fields)
        self._write(spec, "patch.diff", patch)
        if verdict:
            self.review(verdict, spec)
        return spec

    def review(self, verdict, *subjects, task=None, reason="A handles the empty list; B divides by zero."):
        """`verdict` is for the first subject. It may also be "split", or the state of an unfinished review."""
        judge = ModelChoice(name="gpt-5.6-terra", effort="medium")
        kind, task = ("blind_review", subjects[0].task) if subjects else (KNOWN_ANSWER, task)
        spec = RunSpec(kind=kind, role="review", task=task, model=judge, after=[s.id for s in subjects])
        self._add(spec, state="done" if verdict in _WINNERS else verdict, spend=Spend(reported_usd=0.01, requests=2))
        if verdict in _WINNERS:
            reasons = dict.fromkeys(Ballot.model_fields.keys() - {"winner"}, reason)
            ballots = [Ballot(**reasons, winner=winner) for winner in _WINNERS[verdict]]
            self._write(spec, BALLOTS_FILE, Reviewed(ballots=ballots).model_dump_json().encode())

    def tests(
        self,
        work,
        result,
        reference="passed",
        reference_tests=None,
        baseline="passed",
        output="4 tests ran in 0.02s",
        **more,
    ):
        spec = RunSpec(kind="tests", role="tests", task=work.task, after=[work.id])
        self._add(spec, state="done")
        checked = SuiteResults(
            result=Suite(result=result, output=output, **more),
            baseline=Suite(result=baseline, output=output),
            reference=Suite(result=reference, output=output),
            reference_tests=Suite(result=reference_tests),
        )
        self._write(spec, TESTS_FILE, checked.model_dump_json().encode())

    def plant(self, *verdicts):
        """Known-answer pairs for the first tasks. Each verdict is for the better side."""
        for verdict, task in zip(verdicts, self.batch.tasks, strict=False):
            self.review(verdict, task=task)

    def compare(self) -> Comparison:
        reviews = [spec for spec, _ in self.batch.each(role="review")]
        planted = {spec.task for spec in reviews if spec.kind == KNOWN_ANSWER}
        self.audited = self.audited and planted == self._planted
        for task in dict.fromkeys(spec.task for spec in reviews if self.audited and spec.task not in planted):
            self.review("win", task=task)
            self._planted.add(task)
        return of_batch(self.batch, outcomes(self.batch), task_tests(self.batch))

    def _add(self, spec, **fields):
        self.batch.plan.runs.append(spec)
        self.batch.specs[spec.id], self.batch.runs[spec.id] = spec, Run(id=spec.id, **fields)

    def _write(self, spec, name, data):
        self.batch.run_folder(spec.id).mkdir(parents=True, exist_ok=True)
        (self.batch.run_folder(spec.id) / name).write_bytes(data)


def lifelike(folder, tasks, models):
    """A batch with a bit of everything. `models` maps each to its cost ratio and its odds of a win, tie and loss."""
    build, dice = Builder(folder), random.Random(4)
    build.batch.record.title = f"{tasks} threads on {', '.join(models)}"
    work = ("Handle empty lists in mean()", "Add a --precision flag to the command line and document it", "Fix CI")
    for number in range(tasks):
        caveat = "The start commit was inferred from the reflog." if number % 9 == 2 else None
        basis = "lower_bound" if number % 11 == 5 else "priced"
        task = build.task(
            dice.lognormvariate(0, 0.8), basis, caveat=caveat, text=work[number % 3], test="pytest -q", thread=new_id()
        )
        for model, (ratio, odds) in models.items():
            usd = task.reference.cost_usd * ratio * dice.lognormvariate(0, 0.45)
            if dice.random() < 0.03:
                build.run(task, model, usd=usd, state="failed", error="The run passed its limit of 30 minutes.")
                continue
            (verdict,) = dice.choices(("win", dice.choice(("tie", "tie", "split")), "loss"), odds)
            extra = {"agent_seconds": dice.uniform(60, 500), "reply": "mean() now raises ValueError. All tests pass."}
            run = build.run(task, model, verdict, usd, control=model == "gpt-5.6-sol", **extra)
            build.tests(run, "failed" if verdict == "loss" and dice.random() < 0.4 else "passed")
    build.plant(*(["win"] * 5 + ["split"]) * tasks)
    if tasks > 1:
        block = Check(
            code="gone",
            level="blocked",
            rank="unfit",
            text="Its repository is gone.",
            remedy="Give `repo` in its overrides.",
        )
        build.batch.plan.skipped_tasks.append(Task(id="0a1b2c3d", title="Port the importer", checks=[block]))
    return build
