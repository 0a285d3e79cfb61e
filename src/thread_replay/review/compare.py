"""Set the two profiles' findings and costs side by side."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from anyio import to_thread

from thread_replay.api.comparisons import CompareRequest, ReviewComparison, TaskSummary
from thread_replay.api.reviews import (
    SEVERITIES,
    SIDES,
    ChangeReview,
    Completeness,
    Finding,
    ProfileTotals,
    ReviewCost,
    ReviewRun,
    Side,
    Sighting,
)
from thread_replay.records.plans import RunSpec
from thread_replay.records.runs import Run
from thread_replay.records.wording import counted
from thread_replay.review.changes import change_id
from thread_replay.review.pairing import group
from thread_replay.review.records import LENS, VALIDATOR, Brief, Claim, Output, Ruling, output_of
from thread_replay.storage.batch import Batch

_STRONGEST_FIRST = (None, "kept", "unvalidated", "doubted", "killed")


async def compare(batch: Batch, request: CompareRequest) -> ReviewComparison:
    tasks = [batch.find_task(change_id(request.task))] if request.task else list(batch.tasks)
    changes = await to_thread.run_sync(lambda: [review_of(batch, task) for task in tasks])
    return ReviewComparison(
        batch=batch.id,
        state=batch.record.state,
        profiles=[totals(batch, side, changes) for side in SIDES],
        changes=changes if request.task else [change.model_copy(update={"runs": []}) for change in changes],
        tasks=[TaskSummary.of(task) for task in batch.plan.tasks if task.id in tasks],
        next_step="Report what only one side found, with each side's cost. A side in `not_reviewed` or not `complete` "
        "has found nothing clean: say so, and pass on the notes. Give `task` to see one change with its runs.",
    )


@dataclass(frozen=True)
class _Review:
    """One run, with all that is known of it."""

    spec: RunSpec
    run: Run
    brief: Brief
    output: Output

    @property
    def done(self) -> bool:
        return self.run.state == "done"

    @property
    def claims(self) -> list[Claim]:
        return self.output.claims if self.done else []

    @property
    def cost_usd(self) -> float | None:
        """What the run cost, or None if that is unknown. It is zero only for a run that sent no prompt."""
        spend = self.run.spend
        return spend.known_usd if self.run.unsettled or spend.requests or spend.assumed_usd else 0


@dataclass(frozen=True)
class _Side:
    name: Side
    lenses: list[_Review]
    validator: _Review | None

    @classmethod
    def among(cls, name: Side, reviews: Sequence[_Review]) -> "_Side":
        ours = [review for review in reviews if name in review.brief.names]
        validator = next((review for review in ours if review.spec.kind == VALIDATOR), None)
        return cls(name, [review for review in ours if review.spec.kind == LENS], validator)

    @property
    def unvalidated(self) -> bool:
        return bool(self.validator and not self.validator.done and any(lens.claims for lens in self.lenses))

    @property
    def has_looked(self) -> bool:
        """True if it has lenses and all have finished, so that what it lacks is what it missed."""
        return bool(self.lenses) and all(lens.done for lens in self.lenses)

    @property
    def not_reviewed(self) -> bool:
        return not self.lenses or any(lens.run.ended and not lens.done for lens in self.lenses)

    @property
    def complete(self) -> bool:
        return self.has_looked and not self.unvalidated

    def sighting(self, members: Sequence[tuple[_Review, Claim]]) -> tuple[Claim, Sighting] | None:
        """How this side reported a finding: in the words of the lens whose claim fared best."""
        ours = [(lens.brief.names[self.name], claim) for lens, claim in members if self.name in lens.brief.names]
        if not ours:
            return None
        seen = [(claim, self._sighting(claim, [name for name, _ in ours])) for _, claim in ours]
        return min(seen, key=lambda pair: _rank(pair[1]))

    def _sighting(self, claim: Claim, lenses: list[str]) -> Sighting:
        ruling = None
        if self.validator:
            rulings = (each for each in self.validator.output.rulings if self.validator.done and each.claim == claim)
            ruling = next(rulings, Ruling(claim=claim, verdict="unvalidated", reason=""))
        return Sighting(
            lenses=lenses,
            severity=claim.severity,
            claim=claim.claim,
            verdict=ruling.verdict if ruling else None,
            reason=ruling.reason if ruling and ruling.verdict in ("doubted", "killed") else None,
        )

    def notes(self) -> Iterator[str]:
        finished = sum(lens.done for lens in self.lenses)
        if self.unvalidated:
            yield f"The {self.name} profile's findings are unvalidated."
        elif self.validator and self.validator.output.rulings and finished < len(self.lenses):
            yield f"The {self.name} profile's validator read only {finished} of its {len(self.lenses)} lenses."


def review_of(batch: Batch, task_id: str) -> ChangeReview:
    """Pair the two profiles' findings on one change, and sort them by who made them."""
    task = batch.tasks[task_id]
    assert task.reference and task.reference.patch_path
    # A run's state is copied before its output is read, so that one that ends meanwhile is not done yet empty.
    runs = [(spec, run.model_copy()) for spec, run in batch.each(task=task_id)]
    reviews = [_Review(spec, run, Brief.of(spec), output_of(batch, run.id)) for spec, run in runs]
    old, new = sides = [_Side.among(side, reviews) for side in SIDES]
    claims = [(review, claim) for review in reviews for claim in review.claims]
    groups = group([(review.run.id, claim) for review, claim in claims])
    findings = [_finding([claims[index] for index in members], old, new) for members in groups]
    findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.path, finding.lines))
    absent = {side.name for side in sides if not side.has_looked}
    not_compared = [finding for finding in findings if any(_survivors(finding)) and absent - finding.sightings.keys()]

    def surviving_on(*names: Side) -> list[Finding]:
        return [finding for finding in findings if tuple(_survivors(finding)) == names and finding not in not_compared]

    return ChangeReview(
        id=task.id,
        title=task.title,
        complete=Completeness(old=old.complete, new=new.complete),
        not_reviewed=[side.name for side in sides if side.not_reviewed],
        cost=ReviewCost(
            old=_sum(review.cost_usd for review in reviews if "old" in review.brief.names),
            new=_sum(review.cost_usd for review in reviews if "new" in review.brief.names),
            shared=_sum(review.cost_usd for review in reviews if len(review.brief.names) > 1),
        ),
        dropped={side.name: sum(len(lens.output.dropped) for lens in side.lenses) for side in sides},
        notes=[note for review in reviews for note in _notes(review)] + [*old.notes(), *new.notes()],
        both=surviving_on("old", "new"),
        old_only=surviving_on("old"),
        new_only=surviving_on("new"),
        not_compared=not_compared,
        killed=surviving_on(),
        diff_path=task.reference.patch_path,
        runs=[_row(review) for review in reviews],
    )


def totals(batch: Batch, side: Side, changes: Sequence[ChangeReview]) -> ProfileTotals:
    """Add up one profile's findings over the changes that it reviewed, and its cost over all."""
    reviewed = [change for change in changes if side not in change.not_reviewed]
    findings = [finding for change in reviewed for found in change.groups.values() for finding in found]
    seen = [finding.sightings[side] for finding in findings if side in finding.sightings]
    severities = Counter(each.severity for each in seen if each.verdict != "killed")
    verdicts = Counter(each.verdict for each in seen)
    other = "new" if side == "old" else "old"
    return ProfileTotals(
        side=side,
        name=str(batch.plan.details[side]),
        complete=sum(getattr(change.complete, side) for change in changes),
        changes=len(reviewed),
        not_reviewed=len(changes) - len(reviewed),
        findings={severity: severities[severity] for severity in SEVERITIES if severities[severity]},
        only=sum(len(getattr(change, f"{side}_only")) for change in reviewed if getattr(change.complete, other)),
        doubted=verdicts["doubted"],
        killed=verdicts["killed"],
        cost_usd=_sum(getattr(change.cost, side) for change in changes),
    )


def _finding(members: Sequence[tuple[_Review, Claim]], old: _Side, new: _Side) -> Finding:
    seen = {side.name: pair for side in (new, old) if (pair := side.sighting(members))}
    lead, _ = min(seen.values(), key=lambda pair: (pair[1].verdict == "killed", SEVERITIES.index(pair[1].severity)))
    sightings = {name: sighting for name, (_, sighting) in seen.items()}
    for sighting in sightings.values():
        sighting.claim = None if sighting.claim == lead.claim else sighting.claim
    return Finding(**lead.model_dump(), old=sightings.get("old"), new=sightings.get("new"))


def _rank(sighting: Sighting) -> tuple[int, int]:
    return _STRONGEST_FIRST.index(sighting.verdict), SEVERITIES.index(sighting.severity)


def _survivors(finding: Finding) -> Iterator[Side]:
    return (side for side, sighting in finding.sightings.items() if sighting.verdict != "killed")


def _sum(costs: Iterable[float | None]) -> float | None:
    known = list(costs)
    return None if None in known else sum(filter(None, known))


def _notes(review: _Review) -> Iterator[str]:
    who, output = review.brief.label, review.output
    if review.run.ended and not review.done:
        yield f"{who} {'failed' if review.run.failure else f'was {review.run.state}'}: {review.run.error}"
    if review.done and output.opened is False:
        yield f"{who} judged without opening the diff or a changed file."
    if output.dropped:
        yield f"{who}: {counted(len(output.dropped), 'finding')} dropped for lacking a location."
    if output.outside_reads:
        more = f" and {len(output.outside_reads) - 5} more" if len(output.outside_reads) > 5 else ""
        yield f"{who} read, or tried to read, outside the worktree: {', '.join(output.outside_reads[:5])}{more}."


def _row(review: _Review) -> ReviewRun:
    assert review.spec.model
    return ReviewRun(
        id=review.run.id,
        label=review.brief.label,
        model=review.spec.model.label,
        state=review.run.state,
        cost_usd=review.cost_usd,
        findings=len(review.claims) + len(review.output.rulings) if review.done else None,
        dropped=review.output.dropped,
        outside_reads=review.output.outside_reads,
    )
