"""What a person has typed and chosen on the page, and the arguments that it stands for.

Numbers stay text here, so that a bad one is refused by the operation, in the same words as anywhere else.
"""

from pydantic import Field

from thread_replay.records.base import Record

Arguments = dict[str, object]


class Filters(Record):
    query: str = ""
    repo: str = ""
    source: str = ""
    since: str = ""
    limit: int = 50

    def arguments(self) -> Arguments:
        return _given(**self.model_dump())


class Edits(Record):
    """Corrections to one thread."""

    prompts: list[str] = Field(default_factory=list)
    repo: str = ""
    baseline: str = ""
    end_commit: str = ""
    include: str = ""
    test: str = ""
    setup: str = ""
    chunked: str = ""
    split_after: list[int] = Field(default_factory=list)

    def override(self) -> Arguments:
        fields = self.model_dump(include={"prompts", "repo", "baseline", "end_commit", "test"})
        return _given(**fields, include=_items(self.include))


class Form(Record):
    cap_usd: str = ""
    again: bool = False

    def arguments(self) -> Arguments:
        return _given(cap_usd=self.cap_usd.strip().removeprefix("$"), again=self.again)


class VariantFields(Record):
    name: str = ""
    instructions: str = ""
    skills: str = ""
    mcp_servers: str = ""

    def arguments(self) -> Arguments:
        return _given(instructions=self.instructions, skills=_items(self.skills), mcp_servers=_items(self.mcp_servers))


class ScoredForm(Form):
    models: list[str] = Field(default_factory=list)
    variants: dict[str, VariantFields] = Field(default_factory=dict)
    variants_only: bool = False
    reviewer: str = ""
    repeats: str = ""
    test: str = ""
    network: bool = False

    @property
    def filled_variants(self) -> list[tuple[str, Arguments]]:
        """One that is given no name goes by its letter."""
        typed = sorted(self.variants.items())
        return [(each.name.strip() or letter, each.arguments()) for letter, each in typed if each.arguments()]

    @property
    def contenders(self) -> list[str]:
        """Each model as it is, and with each variant."""
        endings = [f"+{name}" for name, _ in self.filled_variants]
        plain = [] if endings and self.variants_only else [""]
        return [model + ending for model in self.models for ending in plain + endings]

    def arguments(self) -> Arguments:
        fields = self.model_dump(include={"reviewer", "repeats", "test", "network"})
        return super().arguments() | _given(**fields, models=self.contenders, variants=dict(self.filled_variants))


class ReplayForm(ScoredForm):
    threads: list[str] = Field(default_factory=list)
    edits: dict[str, Edits] = Field(default_factory=dict)
    margin: str = ""

    def edits_of(self, thread: str) -> Edits:
        return self.edits.get(thread, Edits())

    @property
    def split_after(self) -> list[int]:
        """Only a thread that is replayed alone can be split."""
        only = self.edits_of(self.threads[0]) if len(self.threads) == 1 else Edits()
        return sorted(only.split_after) if only.chunked else []

    @property
    def setup(self) -> dict[str, str]:
        """The setup commands typed on the page, by thread.

        They run outside the sandbox, so they are passed in the `Caller`. As tool arguments, a model could set them.
        """
        return {thread: command for thread in self.threads if (command := self.edits_of(thread).setup.strip())}

    def arguments(self) -> Arguments:
        overrides = {thread: override for thread in self.threads if (override := self.edits_of(thread).override())}
        own = _given(threads=self.threads, overrides=overrides, split_after=self.split_after, margin=self.margin)
        return super().arguments() | own | {"skip_blocked": True}


class ExtendForm(ScoredForm):
    margin: str = ""
    adds_threads: bool = False

    def additions(self, selected: list[str]) -> Arguments:
        """`selected` are the threads that are ticked, here as in a new replay."""
        threads = {"threads": selected, "skip_blocked": True} if self.adds_threads and selected else {}
        return self.arguments() | _given(margin=self.margin) | threads


class ComposeForm(ScoredForm):
    prompt: str = ""
    repo: str = ""
    base: str = ""
    include_uncommitted: bool = False

    def arguments(self) -> Arguments:
        own = _given(repo=self.repo, base=self.base, include_uncommitted=self.include_uncommitted)
        return super().arguments() | own | {"prompt": self.prompt}


class ReviewForm(Form):
    repo: str = ""
    changes: str = ""
    old: str = ""
    new: str = ""

    def arguments(self) -> Arguments:
        changes = self.changes.replace(",", " ").split()
        return super().arguments() | _given(repo=self.repo, changes=changes, old=self.old, new=self.new)


class Draft(Record):
    filters: Filters = Field(default_factory=Filters)
    replay: ReplayForm = Field(default_factory=ReplayForm)
    compose: ComposeForm = Field(default_factory=ComposeForm)
    review: ReviewForm = Field(default_factory=ReviewForm)
    extend: ExtendForm = Field(default_factory=ExtendForm)
    retry: Form = Field(default_factory=Form)


def _given(**values: object) -> Arguments:
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    return {name: value for name, value in trimmed.items() if value}


def _items(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]
