"""What a review run is given, and what it leaves in its folder."""

from pathlib import Path

from pydantic import Field

from thread_replay.api.reviews import Severity, Side, Standing
from thread_replay.records.base import Record, Stored
from thread_replay.records.plans import RunSpec
from thread_replay.storage.batch import Batch

LENS, VALIDATOR = "lens", "validator"
OUTPUT = "review.json"


class Brief(Record):
    """What a lens or a validator is given. It is stored as its run's `details`."""

    names: dict[Side, str] = Field(description="The sides that the run serves, with what each calls it.")
    instructions: str
    base: str
    diff: Path

    @classmethod
    def of(cls, spec: RunSpec) -> "Brief":
        return cls.model_validate(spec.details)

    @property
    def label(self) -> str:
        sides = "shared" if len(self.names) > 1 else next(iter(self.names))
        return f"{' = '.join(dict.fromkeys(self.names.values()))} ({sides})"


class Claim(Record):
    """A finding as one lens made it."""

    path: str
    lines: tuple[int, int]
    severity: Severity
    claim: str


class Ruling(Record):
    """A validator's verdict on a claim. It holds the claim itself, because a retry gives runs new ids."""

    claim: Claim
    verdict: Standing
    reason: str


class Output(Stored):
    """review.json. A run that failed has one too, for what it read and dropped."""

    claims: list[Claim] = Field(default_factory=list)
    dropped: list[str] = Field(default_factory=list)
    rulings: list[Ruling] = Field(default_factory=list)
    opened: bool | None = Field(None, description="Whether it opened the diff or a changed file.")
    outside_reads: list[str] = Field(default_factory=list)


def output_of(batch: Batch, run: str) -> Output:
    return batch.output(run, OUTPUT, Output) or Output()
