"""Try the cheapest contender first, and a dearer one only when the cheaper ones have failed to qualify.

Every run is planned and priced. A contender's runs come in waves, and each wave waits for a look at the results so
far, which is a run that calls no model. A look withdraws the runs that are no longer needed.
"""

from collections.abc import Iterator, Sequence

from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.usage import dollars
from thread_replay.replay.design import Options
from thread_replay.scoring.evidence import PLANTED
from thread_replay.scoring.judge.audit import audit_of, is_believed
from thread_replay.scoring.outcomes import outcomes, task_tests
from thread_replay.storage.batch import Batch
from thread_replay.verdict.recommendation import Decision
from thread_replay.verdict.standings import Standings
from thread_replay.verdict.statistics import FEWEST_THREADS
from thread_replay.verdict.statistics.forecasts import chance_to_qualify, is_unlikely_to_qualify, threads_per_look


def in_waves(runs: Sequence[RunSpec], thread_of: dict[str, str], order: Sequence[str]) -> list[RunSpec]:
    """`runs` for one contender after another, with the looks between. The audit goes with the first wave."""
    threads, owners = list(dict.fromkeys(thread_of.values())), _owners(runs)
    wave_of = {thread: index // threads_per_look(len(threads)) for index, thread in enumerate(threads)}
    waves: dict[tuple[int, int], list[RunSpec]] = {}
    for spec in runs:
        if spec.kind in PLANTED:
            if spec.after:  # it is made from a result, which may never be needed
                continue
            waves.setdefault((0, 0), []).append(spec)
        elif spec.id in owners:
            waves.setdefault((order.index(owners[spec.id]), wave_of[thread_of[spec.task]]), []).append(spec)
    planned: list[RunSpec] = []
    gate: list[str] = []
    for _, wave in sorted(waves.items()):
        for spec in wave:
            spec.after = spec.after or gate
        look = RunSpec(kind="look", role="decision", task=wave[0].task, after=[spec.id for spec in wave] + gate)
        planned += [*wave, look]
        gate = [look.id]
    return planned[:-1]


async def look(job: Job) -> None:
    assert job.context.withdraw
    for run, why in withdrawals(job.batch, await to_thread.run_sync(_unneeded, job.batch)).items():
        job.context.withdraw(run, why)


def withdrawals(batch: Batch, reasons: dict[str, str]) -> dict[str, str]:
    """By run id, why it is not needed. A finished result keeps its tests and review, which an extension may renew."""
    finished = {spec.id for spec, run in batch.each(role="work") if run.state == "done"}
    return {
        run: reasons[label]
        for run, label in _owners(batch.plan.runs).items()
        if label in reasons and finished.isdisjoint([run, *batch.specs[run].after])
    }


def describe_strategy(plan: Plan, margin: float) -> None:
    """Give the likely cost beside the worst, which is the plan's estimate. It blocks."""
    owners, threads = _owners(plan.runs), len({task.thread or task.id for task in plan.tasks})
    order = list(dict.fromkeys(owners.values()))
    chance = chance_to_qualify([], threads, margin, len(order))
    # One that fails is dropped about halfway. Models tend to lose the same threads, so the next has half the chance.
    made = 1.0 if threads < FEWEST_THREADS else (1 + chance) / 2
    reached = {label: (1 - chance) * (1 - chance / 2) ** (n - 1) if n else 1 for n, label in enumerate(order)}
    shares = {run: made * reached[label] for run, label in owners.items()}
    plan.likely_usd = sum(spec.estimate_usd * shares.get(spec.id, 1) for spec in plan.own_runs)
    plan.briefing.summary.insert(
        0,
        f"Cheapest first ({', '.join(order)}): likely about {dollars(plan.likely_usd)}, and at worst "
        f"{dollars(plan.estimate_usd)}. Models dearer than the one that qualifies stay unmeasured.",
    )
    if threads < FEWEST_THREADS:
        plan.warn("too_few_tasks", f"No model can qualify on under {FEWEST_THREADS} threads, so every one will be run.")


def _unneeded(batch: Batch) -> dict[str, str]:
    """The contenders that need no more runs, with why. It reads files."""
    found, margin = [each for each in outcomes(batch) if not each.task.is_kept_out], Options.of(batch.plan).margin
    audit = audit_of(batch, found)
    standings = Standings(found, task_tests(batch), final=False, reviews_believed=is_believed(audit, found)).believed
    labels, reasons = list(standings.models), dict[str, str]()
    for index, label in enumerate(labels):
        own, dearer = [each for each in found if each.contender.label == label], labels[index + 1 :]
        left = len({each.task.thread or each.task.id for each in own if not each.run.ended})
        scores = standings.scores(label)
        if not left and Decision(standings, margin).is_within_margin(label):
            return reasons | dict.fromkeys(dearer, f"Not needed: {label} is cheaper, and within the margin.")
        if left and not (scores and is_unlikely_to_qualify(scores, left, margin, len(labels))):
            break
        if audit and not audit.trusted:
            return reasons | dict.fromkeys([label, *dearer], "Not made: the reviewer did not pass its audit.")
        reasons[label] = "Dropped: it is unlikely to qualify."
    return reasons


def _owners(runs: Sequence[RunSpec]) -> dict[str, str]:
    """By run id, the one contender that a run is made for."""

    def owned() -> Iterator[tuple[str, str]]:
        work = {spec.id: spec.contender.label for spec in runs if spec.role == "work" and spec.contender}
        for spec in runs:
            labels = {work[run] for run in (spec.id, *spec.after) if run in work}
            if len(labels) == 1:
                yield spec.id, labels.pop()

    return dict(owned())
