"""What a person has typed and chosen on the page, and the arguments that it stands for.

Every field holds whatever was typed. What cannot become an argument raises a `Mistake`, which names its field.
"""

import re
from collections.abc import Mapping

from pydantic import Field

from thread_replay.errors import Refusal
from thread_replay.records.base import Record
from thread_replay.records.wording import counted

Arguments = dict[str, object]
VARIANT_NAME = r"[A-Za-z0-9][A-Za-z0-9_.\-]{0,39}"
_THOUSANDS = r"[1-9]\d{{0,2}}({0}\d{{3}})+"
_WITH_POINT = re.compile(rf"\d+\.?\d*|\.\d+|{_THOUSANDS.format(',')}(\.\d+)?")
_WITH_COMMA = re.compile(rf"\d*,\d+|{_THOUSANDS.format('[.]')},\d+")


class Mistake(Refusal):
    """A field holds what cannot be used. The page says so beside it."""

    def __init__(self, field: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.field = field


class Filters(Record):
    query: str = ""
    repo: str = ""
    source: str = ""
    since: str = ""
    model: str = ""
    limit: int = 50

    def arguments(self) -> Arguments:
        return _given(**self.model_dump())


class Edits(Record):
    """Corrections to one thread."""

    prompts: dict[int, str | None] = Field(default_factory=dict, description="Those that were changed, by turn from 0.")
    repo: str = ""
    baseline: str = ""
    end_commit: str = ""
    include: str = ""
    test: str = ""
    setup: str = ""
    chunked: str = ""
    split_after: list[int] = Field(default_factory=list)

    @property
    def split(self) -> list[int]:
        return sorted(self.split_after) if self.chunked else []

    @property
    def empty_prompts(self) -> list[int]:
        return [turn for turn, text in self.prompts.items() if text is not None and not text.strip()]

    @property
    def changed(self) -> list[str]:
        """What differs from the thread as it was found, in the page's words."""
        names = {"repo": "repository", "end_commit": "reference", "include": "copied files", "test": "test command"}
        typed = _given(**self.model_dump(include={"baseline", "setup", *names}))
        changed = [names.get(name, name) for name in typed]
        return ["prompts", *changed] if any(self.prompts.values()) else changed

    def override(self, own_prompts: list[str]) -> Arguments:
        """The thread's entry in `overrides`. Edited prompts are laid over `own_prompts`, which may have grown since."""
        edited = {turn: text for turn, text in self.prompts.items() if text and text.strip()}
        prompts = [edited.get(turn, text) for turn, text in enumerate(own_prompts)]
        fields = self.model_dump(include={"repo", "baseline", "end_commit", "test"})
        return _given(**fields, include=_items(self.include), prompts=prompts != own_prompts and prompts)


class Form(Record):
    cap_usd: str = ""

    @property
    def choices(self) -> dict[str, str]:
        """By field, each setting that is not the default, so that none is approved unseen."""
        return {}

    def arguments(self) -> Arguments:
        return _given(cap_usd=parse_cap(self.cap_usd))


class VariantFields(Record):
    name: str = ""
    instructions: str = ""
    skills: str = ""
    mcp_servers: str = ""

    def arguments(self) -> Arguments:
        return _given(instructions=self.instructions, skills=_items(self.skills), mcp_servers=_items(self.mcp_servers))


class ScoredForm(Form):
    """The fields that all forms share which compare models."""

    models: list[str] = Field(default_factory=list)
    variants: dict[str, VariantFields] = Field(default_factory=dict)
    variants_only: bool = False
    reviewer: str = ""
    repeats: str = ""
    test: str = ""
    network: bool = False
    margin: str = ""

    @property
    def filled_variants(self) -> list[tuple[str, Arguments]]:
        """The name and arguments of each variant that changes something. One without a name goes by its letter."""
        typed = sorted(self.variants.items())
        return [(each.name.strip() or letter, each.arguments()) for letter, each in typed if each.arguments()]

    @property
    def misnamed_variants(self) -> dict[str, str]:
        """By letter, what is wrong with a variant's name."""
        problems, taken = {}, set()
        for letter, each in sorted(self.variants.items()):
            name = each.name.strip() or letter
            if not each.arguments():
                if each.name.strip():
                    problems[letter] = f"The variant “{name}” has only a name. Give it something to change."
                continue
            if not re.fullmatch(VARIANT_NAME, name):
                problems[letter] = f"“{name}” cannot name a variant. Use up to 40 letters, digits, - and _."
            elif name.lower() in taken:
                problems[letter] = f"Two variants are named “{name}”."
            taken.add(name.lower())
        return problems

    @property
    def contenders(self) -> list[str]:
        """Each model as it is, and with each variant."""
        endings = [f"+{name}" for name, _ in self.filled_variants]
        plain = [] if endings and self.variants_only else [""]
        return [model + ending for model in self.models for ending in plain + endings]

    @property
    def choices(self) -> dict[str, str]:
        test, variants = self.test.strip(), ", ".join(name for name, _ in self.filled_variants)
        said = {
            "reviewer": self.reviewer and ("No review" if self.reviewer == "none" else f"Reviewed by {self.reviewer}"),
            "test": test and ("No tests" if test == "none" else f"Tested with {test}"),
            "repeats": self.repeats.strip() and f"{self.repeats.strip()} runs of each",
            "network": "Network on" if self.network else "",
            "variants": variants and f"Variants: {variants}",
            "margin": self.margin and f"A margin of {float(self.margin):.0%}",
        }
        return {field: text for field, text in said.items() if text}

    def arguments(self) -> Arguments:
        for problem in self.misnamed_variants.values():
            raise Mistake("variants", problem, "Correct that under `variants`.")
        fields = self.model_dump(include={"reviewer", "test", "network", "margin"})
        fields["repeats"] = _parse_repeats(self.repeats)
        return super().arguments() | _given(**fields, models=self.contenders, variants=dict(self.filled_variants))


class DecideForm(ScoredForm):
    since: str = ""
    repo: str = ""

    @property
    def choices(self) -> dict[str, str]:
        since, repo = self.since and f"The past {self.since}", self.repo.strip() and f"Only {self.repo.strip()}"
        said = {"models": ", ".join(self.models), "since": since, "repo": repo}
        return {field: text for field, text in said.items() if text} | super().choices

    def arguments(self) -> Arguments:
        return super().arguments() | _given(decide=True, since=self.since, repo=self.repo)


class DrawnSample(Record):
    summary: str = ""


class PickingForm(ScoredForm):
    """A form in which threads or turns are ticked."""

    sample: DrawnSample | None = None
    threads: list[str] = Field(default_factory=list, description="Whole threads, or single turns as THREAD:N.")

    def picked(self) -> Arguments:
        turns = [name for name in self.threads if ":" in name]
        if turns and turns != self.threads:
            cause = "A batch holds whole threads or single turns, not both."
            raise Mistake("threads", cause, "Untick one kind under `threads`.")
        return {"turns" if turns else "threads": self.threads, "skip_blocked": True}


class ReplayForm(PickingForm):
    edits: dict[str, Edits] = Field(default_factory=dict)
    cheapest_first: bool = False
    follow_ups: str = ""
    simulator: str = ""

    def edits_of(self, thread: str) -> Edits:
        return self.edits.get(thread, Edits())

    @property
    def strategy(self) -> str | None:
        return "cheapest_first" if self.cheapest_first and len(self.contenders) > 1 else None

    @property
    def split_after(self) -> list[int]:
        """The turns after which the thread is split. Only a thread that is replayed alone can be."""
        return self.edits_of(self.threads[0]).split if len(self.threads) == 1 else []

    @property
    def choices(self) -> dict[str, str]:
        edits = [self.edits_of(thread) for thread in self.threads]
        said = [f"{counted(count, 'thread')} edited"] if (count := sum(bool(e.changed) for e in edits)) else []
        if self.split_after:
            said.append(f"Split after turn {', '.join(map(str, self.split_after))}")
        elif any(each.split for each in edits):
            said.append("A split is set aside, since several threads replay whole")
        follow_ups = {"first": "Opening only", "adapted": "Adapted follow-ups"}.get(self.follow_ups)
        own = {"follow_ups": follow_ups, "cheapest_first": self.strategy and "Cheapest first", "edits": ". ".join(said)}
        return super().choices | {field: text for field, text in own.items() if text}

    @property
    def setup(self) -> dict[str, str]:
        """The setup commands typed on the page, by thread.

        They run outside the sandbox, so they are passed in the `Caller`. As tool arguments, a model could set them.
        """
        typed = {name: self.edits_of(name).setup.strip() for name in self.threads}
        return {thread_of(name): command for name, command in typed.items() if command}

    def arguments(self) -> Arguments:
        if len(self.threads) == 1 and self.edits_of(self.threads[0]).chunked and not self.split_after:
            raise Mistake("chunked", "No place to split the thread is ticked.", "Tick one under `split_after`.")
        own = _given(split_after=self.split_after, strategy=self.strategy)
        own |= _given(follow_ups=self.follow_ups, simulator=self.simulator if self.follow_ups == "adapted" else "")
        return super().arguments() | own | self.picked()

    def overrides(self, own_prompts: Mapping[str, list[str]]) -> dict[str, Arguments]:
        """The `overrides` argument. `own_prompts` holds the prompts of each thread in which some were edited."""
        if any(self.edits_of(thread).empty_prompts for thread in self.threads):
            raise Mistake("prompts", "A prompt is empty.", "Fill it in under `prompts`, or undo that edit.")
        found = {thread: self.edits_of(thread).override(own_prompts.get(thread, [])) for thread in self.threads}
        return {thread: override for thread, override in found.items() if override}


class ExtendForm(PickingForm):
    adds_threads: bool = False
    draws_turns: bool = False
    goes_on: bool = False
    commits: str = ""
    repo: str = ""

    @property
    def adds_something(self) -> bool:
        return bool(self.arguments().keys() - {"cap_usd"})

    def arguments(self) -> Arguments:
        given = super().arguments() | _given(decide=self.draws_turns, strategy=self.goes_on and "cheapest_first")
        if not self.models:
            given.pop("variants", None)
        if commits := self.commits.replace(",", " ").split():
            given |= _given(commits=commits, repo=self.repo)
        return given | (self.picked() if self.adds_threads and self.threads else {})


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


def thread_of(name: str) -> str:
    """The thread of a ticked thread or turn."""
    return name.partition(":")[0]


def _given(**values: object) -> Arguments:
    """The arguments that are not empty, with their text trimmed."""
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    return {name: value for name, value in trimmed.items() if value}


def _items(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]


def parse_cap(typed: str) -> float | None:
    """Read dollars, typed with a decimal point or a decimal comma. None where nothing is typed."""
    text = re.sub(r"^(us)?\$\s*|\s*(\$|usd|dollars?)$", "", typed.strip().lower())
    if not typed.strip():
        return None
    readings = {float(text.replace(",", ""))} if _WITH_POINT.fullmatch(text) else set()
    readings |= {float(text.replace(".", "").replace(",", "."))} if _WITH_COMMA.fullmatch(text) else set()
    if len(readings) > 1:
        low, high = sorted(readings)
        raise Mistake("cap_usd", f"That comma could mean ${low:.2f} or ${high:.0f}.", "Type the cap without it.")
    if not any(0 < usd < 1e9 for usd in readings):
        raise Mistake("cap_usd", "The cap is not an amount above zero.", "Type dollars, such as 5 or 1.50.")
    return readings.pop()


def _parse_repeats(typed: str) -> int | None:
    if not typed.strip():
        return None
    if not re.fullmatch(r"0*([1-9][0-9]?|100)", typed.strip()):
        raise Mistake("repeats", "The number of runs is not a whole number from 1 to 100.", "Correct `repeats`.")
    return int(typed)
