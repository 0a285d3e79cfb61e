"""Review profiles: the TOML that people write, and the models that it names."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, Field, field_validator

from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.records.base import Record
from thread_replay.records.models import ModelChoice
from thread_replay.records.toml import load_toml

DEFAULT = "default"
DEFAULT_PROFILE = Path(__file__).with_name("default.toml")


class Reviewer(Record):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_min_length=1)

    model: str
    instructions: str


class Lens(Reviewer):
    name: str
    paths: list[str] = Field(default_factory=list)

    @field_validator("paths", mode="before")
    @classmethod
    def _one_needs_no_list(cls, paths: object) -> object:
        return [paths] if isinstance(paths, str) else paths

    @field_validator("paths")
    @classmethod
    def _inside_the_repository(cls, paths: list[str]) -> list[str]:
        for pattern in paths:
            if ".." in pattern.removeprefix("!").split("/") or "\\" in pattern or "{" in pattern:
                raise ValueError(f"{pattern!r} is no pattern as in .gitignore: use / and *, and no .. or braces")
        return paths


class ProfileFile(Record):
    model_config = ConfigDict(extra="forbid")

    lens: list[Lens] = Field(min_length=1)
    validator: Reviewer | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    digest: str
    lenses: list[Lens]
    validator: Reviewer | None
    models: dict[str, ModelChoice]
    """By the text that the file has for each."""


async def load_profile(typed: str | None, planner: Planner) -> Profile:
    """Read and check a profile's file, and choose its models."""
    is_default = typed is None or typed.strip().lower() == DEFAULT
    path = DEFAULT_PROFILE if is_default else planner.caller.path(str(typed).strip())
    file = load_toml(path, ProfileFile)
    names = [lens.name.casefold() for lens in file.lens]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise Refusal(f"{path}: the lens name {repeated!r} is repeated.", "Give each lens a name of its own.")
    models = {}
    for reviewer in filter(None, (*file.lens, file.validator)):
        try:
            models[reviewer.model] = await _choose(reviewer.model, planner)
        except Refusal as refusal:
            who = f"lens {reviewer.name!r}" if isinstance(reviewer, Lens) else "the validator"
            raise Refusal(
                f"{'The default profile' if is_default else path}, {who}: {refusal.cause}", refusal.remedy
            ) from refusal
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return Profile(DEFAULT if is_default else str(typed).strip(), digest, file.lens, file.validator, models)


async def _choose(typed: str, planner: Planner) -> ModelChoice:
    """The model that a profile names. `default` is Codex's own, so that a profile works with any provider."""
    name, _, effort = typed.lower().partition("@")
    if name != DEFAULT:
        return await planner.choose(typed)
    model = await planner.default_model()
    if effort == "medium" and effort not in model.efforts:  # the default profile's, which must never be refused
        effort = ""
    return await planner.choose(f"{model.name}@{effort}")
