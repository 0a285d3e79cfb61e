"""A task: prompts, the files they start from and, where there is one, what happened historically."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from thread_replay.records.base import Record
from thread_replay.records.notices import RANKS, Notice, Rank
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import CostBasis

Readiness = Literal["ready", "caveats", "blocked"]
FollowUps = Literal["verbatim", "first", "adapted"]
Fitness = Literal["blocked", "unfit", "unreferenced", "doubtful", "sound"]
"""What a task is good for, from worst to best.

`blocked` cannot be run. `unfit` can, but no replay could be fair. `unreferenced` has a historical result that is not
known, so its runs can only be set against each other. `doubtful` has a caveat that may tilt the verdict.
"""


class Prompt(Record):
    text: str
    images: list[Path] = Field(default_factory=list)
    typed: str | None = Field(None, description="What the person typed, where `text` differs from it.")
    attached: int = Field(0, description="How many characters at the end of `text` stand in for the outside world.")

    @property
    def original(self) -> str:
        return self.text if self.typed is None else self.typed

    @property
    def request(self) -> str:
        """The text without its attachment."""
        return self.text[: len(self.text) - self.attached]

    @property
    def attachment(self) -> str:
        return self.text[len(self.text) - self.attached :]

    def attach(self, text: str) -> None:
        """Add something that goes with the request however a simulated user words that."""
        self.typed, self.text = self.original, f"{self.text}\n\n{text}"
        self.attached += len(text) + 2


class Exchange(Record):
    """An earlier turn that the model is told about but does not redo."""

    prompt: str
    reply: str


class Baseline(Record):
    """A commit, plus the patch that restores the uncommitted files. No commit means an empty folder."""

    commit: str | None
    basis: Literal["recorded", "verified", "inferred", "given", "empty"]
    branch: str | None = Field(None, description="The one that the thread started on, where it recorded that.")
    restored_files: list[str] = Field(default_factory=list)
    missing_files: list[str] = Field(default_factory=list)
    decrypted: list[str] = Field(default_factory=list, description="The encrypted files that `include` names.")
    patch_path: Path | None = None


class Reference(Record):
    """The historical result. With the basis `unknown` there is no patch, which differs from an empty one."""

    basis: Literal["edits", "commits", "edits_and_commits", "given", "reply", "unknown"]
    files: list[str] = Field(default_factory=list)
    patch_path: Path | None = None
    reply: str | None = None
    earlier_replies: list[str] = Field(default_factory=list, description="The replies before `reply`, in order.")
    seconds: float | None = None
    cost_usd: float | None = None
    cost_basis: CostBasis = "unknown"
    tokens: dict[str, Tokens] = Field(default_factory=dict)

    @property
    def main_model(self) -> str | None:
        """The model that read the most tokens."""
        return max(self.tokens, key=lambda model: self.tokens[model].all_input, default=None)


class Check(Notice):
    """A finding about a task: a fact, a caveat, or a reason why it cannot be run."""

    level: Literal["ok", "caveat", "blocked"] = "caveat"
    remedy: str = ""
    topic: str = Field("", description="The text without this task's details or a full stop, to show for many tasks.")
    suggested_repo: Path | None = Field(None, description="Where a missing repository seems to be now.")


class Dependencies(Record):
    """A project in a task's baseline, and what it depends on."""

    language: str
    manager: str
    folder: str = Field(description='In the repository, whose top is ".".')
    command: str = Field(description="What installs them, under the seal. It is empty where nothing needs to.")
    declares_any: bool
    digest: str = Field(description="Of the lockfile, and of all else that decides what is installed.")
    import_folders: list[str] = Field(default_factory=list, description="Where Python is to find the project's code.")
    installed_as: list[str] = Field(default_factory=list, description="Patterns for installed copies of the project.")

    @property
    def place(self) -> str:
        return f"the {self.manager} project" + ("" if self.folder == "." else f" {self.folder}")

    @property
    def shown_command(self) -> str:
        return self.command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {self.command}"


class Preparation(Record):
    """What makes a workspace ready to work in. The command runs outside the sandbox."""

    command: str | None = None
    included_files: list[str] = Field(default_factory=list)
    included_stamp: str | None = Field(None, description="A digest of their sizes and times, as previewed.")
    network: bool = False
    command_was_typed: bool = Field(False, description="On the page, so that it outranks the settings.")
    include_override: list[str] | None = None
    projects: list[Dependencies] = Field(default_factory=list, description="The one that the work is in comes first.")
    infers: bool = Field(False, description="Their dependencies are installed, since there is no command.")

    @property
    def is_needed(self) -> bool:
        return bool(self.command or self.projects)

    @property
    def installs(self) -> list[Dependencies]:
        return [project for project in self.projects if project.command] if self.infers else []


class Task(Record):
    id: str
    title: str
    thread: str | None = Field(None, description="The thread it came from, which a thread's chunks share.")
    turn: int | None = Field(None, description="Its number in that thread, from 1, if it is a single turn.")
    repo: Path | None = None
    subfolder: str = Field("", description="Where in the repository the agent starts.")
    former_roots: list[Path] = Field(default_factory=list, description="Other paths the repository is known by.")
    prompts: list[Prompt] = Field(default_factory=list)
    context: list[Exchange] = Field(default_factory=list)
    baseline: Baseline | None = Field(None, description="Missing only on a blocked task.")
    reference: Reference | None = None
    earlier_references: list[Reference] = Field(
        default_factory=list, description="The reference after each prompt but the last, where a run may end early."
    )
    preparation: Preparation = Field(default_factory=Preparation)
    test: str | None = None
    checks: list[Check] = Field(default_factory=list)
    suggested_split: list[int] = Field(default_factory=list, description="The turns after which its commit changes.")

    @property
    def fitness(self) -> Fitness:
        ranks = {check.rank for check in self.checks}
        if "unfit" in ranks:
            return "blocked" if any(check.level == "blocked" for check in self.checks) else "unfit"
        if self.reference and self.reference.basis == "unknown":
            return "unreferenced"
        return "doubtful" if "verdict" in ranks else "sound"

    @property
    def is_kept_out(self) -> bool:
        """Whether its runs count neither for nor against a model."""
        return self.fitness in ("blocked", "unfit")

    @property
    def fit_for_verdict(self) -> bool:
        """Whether its runs can be set against its reference, for the verdict."""
        return self.fitness in ("doubtful", "sound")

    @property
    def readiness(self) -> Readiness:
        """Whether it can be run, and has caveats of any rank, as results show it."""
        return "blocked" if self.fitness == "blocked" else "caveats" if self.ranked_caveats else "ready"

    @property
    def ranked_caveats(self) -> list[Check]:
        """Its checks without the mere facts, the gravest first."""
        return [check for rank in RANKS for check in self.checks if check.rank == rank and check.level != "ok"]

    @property
    def caveats(self) -> list[str]:
        return [check.text for check in self.ranked_caveats]

    @property
    def roots(self) -> list[Path]:
        """Every path that the repository is known by."""
        return [root for root in (self.repo, *self.former_roots) if root]

    @property
    def inputs(self) -> list[Path]:
        """The files that a run of it needs, beside the repository."""
        images = [image for prompt in self.prompts for image in prompt.images]
        return [self.baseline.patch_path, *images] if self.baseline and self.baseline.patch_path else images

    def up_to(self, prompts: int | None) -> "Task":
        """The task of a run that ended after that many prompts. None means all."""
        if prompts is None or prompts >= len(self.prompts):
            return self
        known = self.earlier_references[prompts - 1 : prompts]
        reference = known[0] if known else Reference(basis="unknown")
        return self.model_copy(update={"prompts": self.prompts[:prompts], "reference": reference})

    @property
    def blobs(self) -> list[Path]:
        """The patches and images that it names."""
        patches = (part.patch_path for part in (self.baseline, self.reference, *self.earlier_references) if part)
        return [*filter(None, patches), *(image for prompt in self.prompts for image in prompt.images)]

    def find_files_in(self, blobs: Path) -> None:
        """Point its patches and images at `blobs`, since the state folder may have moved."""
        for part in (self.baseline, self.reference, *self.earlier_references):
            if part and part.patch_path:
                part.patch_path = blobs / part.patch_path.name
        for prompt in self.prompts:
            prompt.images = [blobs / image.name for image in prompt.images]


class CaveatGroup(Record):
    code: str
    rank: Rank
    message: str
    remedy: str
    tasks: list[str]

    @property
    def line(self) -> str:
        return f"{self.tasks[0] if len(self.tasks) == 1 else f'{len(self.tasks)} tasks'}: {self.message}"


def grouped_caveats(tasks: Iterable[Task]) -> list[CaveatGroup]:
    """One group for each code: the gravest first and, within a rank, those that most tasks share."""
    by_code: dict[tuple[Rank, str], list[tuple[str, Check]]] = {}
    for task in tasks:
        for check in task.ranked_caveats:
            by_code.setdefault((check.rank, check.code), []).append((task.id, check))
    groups = [
        CaveatGroup(
            code=code,
            rank=rank,
            message=_one_message([check for _, check in found]),
            remedy=_one_remedy({check.remedy for _, check in found}),
            tasks=list(dict.fromkeys(task for task, _ in found)),
        )
        for (rank, code), found in by_code.items()
    ]
    return sorted(groups, key=lambda group: (RANKS.index(group.rank), -len(group.tasks)))


def _one_message(checks: list[Check]) -> str:
    """The text that they share, or else their topic, or else the first as an example."""
    first = checks[0]
    if all(check.text == first.text for check in checks):
        return first.text
    return f"{first.topic}." if first.topic else f"For example: {first.text}"


def _one_remedy(remedies: set[str]) -> str:
    return remedies.pop() if len(remedies) == 1 else "Inspect each thread for its remedy."
