"""Plan a run for each lens that applies to a change, and for each validator. What both profiles have runs once."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio import to_thread

from thread_replay.api.reviews import SIDES, ReviewRequest, Side
from thread_replay.engine.estimates import corrected
from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner
from thread_replay.records.base import digest
from thread_replay.records.models import ModelChoice
from thread_replay.records.plans import Plan, RunSpec
from thread_replay.records.tasks import Baseline, Check, Prompt, Reference, Task
from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Estimate
from thread_replay.records.wording import counted
from thread_replay.review.changes import Change, diff, find_changes
from thread_replay.review.profiles import Profile, Reviewer, load_profile
from thread_replay.review.records import LENS, VALIDATOR, Brief
from thread_replay.rewind.readiness.git_caveats import require_objects
from thread_replay.storage.files import keep_blob
from thread_replay.workspace.git.checkouts import find_repository
from thread_replay.workspace.git.commands import GitError
from thread_replay.workspace.git.patches import file_changes
from thread_replay.workspace.git.trees import Trees

FETCH_SECONDS = 240  # Codex waits 300 for a tool
LONG_DIFF = 5_000
# Assumptions, which hold only until a run of the same kind has finished on the same model and effort.
PROMPT_TOKENS = 12_000
TOKENS_PER_LINE = 36  # the line itself, and twice as much of the code around it
OUTPUT_TOKENS_PER_REQUEST = 600
LEAST_REQUESTS, MOST_REQUESTS, LINES_PER_REQUEST = 6, 30, 150
MOST_CONTEXT_TOKENS = 200_000


async def plan(request: ReviewRequest, planner: Planner) -> Plan:
    typed: dict[Side, str | None] = {"old": request.old, "new": request.new}
    profiles = {side: await load_profile(typed[side], planner) for side in SIDES}
    try:
        with anyio.fail_after(FETCH_SECONDS):
            planned = await to_thread.run_sync(_plan_changes, request, profiles, planner, abandon_on_cancel=True)
    except TimeoutError as error:
        raise Refusal("Fetching the changes is taking long.", "It goes on; try again in a few minutes.") from error
    except GitError as error:
        raise Refusal(f"Cannot read the changes: {error}", "In a partial clone, check them out once first.") from error
    runs = [spec for _, specs in planned for spec in specs]
    if not runs:
        raise Refusal("No lens of either profile applies to these changes.", "Check the lenses' `paths`.")
    names = {side: Path(profile.name).name for side, profile in profiles.items()}
    title = f"Review of {counted(len(planned), 'change')}: {names['old']} against {names['new']}"
    result = planner.plan("review", title, request, [task for task, _ in planned], runs)
    result.briefing.shared_runs = sum(len(Brief.of(spec).names) > 1 for spec in runs)
    result.sources = {f"the {side} profile": profile.digest for side, profile in profiles.items()}
    result.details = {side: profile.name for side, profile in profiles.items()}
    result.briefing.receives = (
        "the profiles' instructions, each change's diff and description, and the files a reviewer opens"
    )
    result.briefing.summary = [_summary(side, profile) for side, profile in profiles.items()]
    if result.briefing.shared_runs == len(runs):
        result.warn(
            "same_profiles", "The two profiles are the same on these changes, so there will be no difference to see."
        )
    return result


def _plan_changes(
    request: ReviewRequest, profiles: dict[Side, Profile], planner: Planner
) -> list[tuple[Task, list[RunSpec]]]:
    checkout = find_repository(planner.caller, request.repo)
    cache = planner.store.folder / "cache/pulls"
    changes = find_changes(request.changes, checkout, request.remote, cache, planner.caller.env)
    return [_plan_change(change, checkout, profiles, planner) for change in changes]


def _plan_change(
    change: Change, checkout: Path, profiles: dict[Side, Profile], planner: Planner
) -> tuple[Task, list[RunSpec]]:
    require_objects(change.repo, change.head)
    with Trees.scratch(change.repo) as trees:  # where no attribute of the checkout can alter the diff
        whole = diff(trees.git, change)
        if not whole:
            raise Refusal(f"The change {change.id} alters no file.", "Leave it out.")
        files = [changed.path for changed in file_changes(whole)]
        filters = {tuple(lens.paths) for profile in profiles.values() for lens in profile.lenses if lens.paths}
        parts = {(): whole} | {paths: diff(trees.git, change, paths) for paths in filters}
    runs = _Runs(change, planner)
    caveats = [change.caveat] if change.caveat else []
    for side, profile in profiles.items():
        lenses = [
            runs.add(LENS, side, lens.name, lens, profile.models[lens.model], parts[tuple(lens.paths)], [])
            for lens in profile.lenses
            if parts[tuple(lens.paths)]
        ]
        if not lenses:
            caveats.append(f"No lens of the {side} profile applies to it.")
        elif validator := profile.validator:
            runs.add(VALIDATOR, side, VALIDATOR, validator, profile.models[validator.model], whole, lenses)
    if whole.count(b"\n") > LONG_DIFF:
        caveats.append(f"Its diff has over {LONG_DIFF:,} lines, so reviewers may not read all of it.")
    task = Task(
        id=change.id,
        title=change.title,
        repo=change.repo,
        former_roots=[checkout],
        prompts=[Prompt(text=change.description)],
        baseline=Baseline(commit=change.head, basis="given"),
        reference=Reference(basis="commits", files=files, patch_path=keep_blob(planner.store.blobs, whole, ".diff")),
        checks=[Check(code="review_scope", text=message) for message in caveats],
    )
    return task, runs.in_order()


@dataclass
class _Runs:
    """The runs of one change. Two are the same when they would be sent the same, whatever the profiles call them."""

    change: Change
    planner: Planner
    _runs: dict[tuple[str, int], tuple[RunSpec, Brief]] = field(default_factory=dict)
    _asked: Counter[tuple[str, Side]] = field(default_factory=Counter)

    def add(
        self, kind: str, side: Side, name: str, reviewer: Reviewer, model: ModelChoice, patch: bytes, after: list[str]
    ) -> str:
        """Add a run that serves `side` as `name`, or share the other side's if it is the same. Returns its id."""
        path = keep_blob(self.planner.store.blobs, patch, ".diff")
        definition = digest((kind, model, reviewer.instructions, path, sorted(after)))
        self._asked[definition, side] += 1  # a profile that has a lens twice wants a second opinion
        key = definition, self._asked[definition, side]
        if key not in self._runs:
            estimate = _estimate(kind, patch.count(b"\n"), model, self.planner)
            spec = RunSpec(kind=kind, task=self.change.id, model=model, estimate=estimate, after=after)
            self._runs[key] = (
                spec,
                Brief(names={}, instructions=reviewer.instructions, base=self.change.base, diff=path),
            )
        spec, brief = self._runs[key]
        brief.names[side] = name
        return spec.id

    def in_order(self) -> list[RunSpec]:
        runs = sorted(self._runs.values(), key=lambda run: run[0].kind == VALIDATOR)
        return [
            spec.model_copy(update={"details": brief.model_dump(mode="json"), "label": brief.label})
            for spec, brief in runs
        ]


def _estimate(kind: str, lines: int, model: ModelChoice, planner: Planner) -> Estimate:
    """The cost of reviewing so many lines, if each request reads a share and has all before it from the cache."""
    requests = min(LEAST_REQUESTS + lines // LINES_PER_REQUEST, MOST_REQUESTS)
    step = lines * TOKENS_PER_LINE // requests + OUTPUT_TOKENS_PER_REQUEST
    usage = [Tokens(input=PROMPT_TOKENS + step, output=OUTPUT_TOKENS_PER_REQUEST)] + [
        Tokens(step, min(PROMPT_TOKENS + step * earlier, MOST_CONTEXT_TOKENS), output=OUTPUT_TOKENS_PER_REQUEST)
        for earlier in range(1, requests)
    ]
    usd = sum(map(planner.price(model).of_request, usage))
    explanation = f"the lines that a {kind} reads, at {model.model} prices"
    estimate = Estimate(usd=usd, basis="lines", explanation=explanation, rate=f"{kind}:{model.label}", units=usd)
    return corrected(estimate, planner.rates)


def _summary(side: Side, profile: Profile) -> str:
    lenses = ", ".join(f"{lens.name} on {profile.models[lens.model].label}" for lens in profile.lenses)
    validator = f"validator on {profile.models[profile.validator.model].label}" if profile.validator else "no validator"
    return f"{side.capitalize()} profile ({profile.name}): {lenses}; {validator}."
