"""The job file: each contender as one of Harbor's agents, with a budget of the agent's own."""

import math
from collections.abc import Sequence

from thread_replay.agents.claude.account import NO_EFFORT
from thread_replay.agents.codex.token_budget import TokenBudget
from thread_replay.harbor.exports import Export
from thread_replay.records.models import HARBOR_NAMES, ModelChoice
from thread_replay.records.plans import RunSpec
from thread_replay.records.trials import trials_of
from thread_replay.records.usage import Price

JOB_FILE = "job.json"
JOBS_FOLDER = "jobs"
TIMES_THE_ESTIMATE = 3
AT_ONCE = 8


def budgets(work: Sequence[RunSpec]) -> dict[ModelChoice, float]:
    """In whole dollars. Harbor gives an agent the same settings on every task, so the dearest task decides."""
    found: dict[ModelChoice, float] = {}
    for spec in work:
        if spec.model:
            found[spec.model] = max(found.get(spec.model, 1), math.ceil(TIMES_THE_ESTIMATE * spec.estimate.usd))
    return found


def job_settings(export: Export) -> dict[str, object]:
    """Its paths are relative, so that the folder can be copied to another machine."""
    plan = export.plan
    return {
        "job_name": f"replay-{export.id}",
        "jobs_dir": JOBS_FOLDER,
        "n_attempts": max(trial.repeat for trial in trials_of(plan.work).values()),
        "n_concurrent_trials": AT_ONCE,
        "agents": [_agent(model, plan.prices[model.model], usd) for model, usd in budgets(plan.work).items()],
        "tasks": [{"path": f"tasks/{name}"} for name in export.tasks],
    }


def _agent(model: ModelChoice, price: Price, budget_usd: float) -> dict[str, object]:
    options: dict[str, object]
    if model.agent == "claude":
        provider, options = "anthropic", {"max_budget_usd": f"{budget_usd:.2f}"}
        if model.effort != NO_EFFORT:
            options["reasoning_effort"] = model.effort
    else:
        provider, options = "openai", {"reasoning_effort": model.effort, "config": _codex_config(price, budget_usd)}
    return {
        "name": HARBOR_NAMES[model.agent],
        "model_name": f"{provider}/{model.name}",
        "resume_trajectory": True,
        "kwargs": options | {"disable_web_search": True},
    }


def _codex_config(price: Price, budget_usd: float) -> dict[str, object]:
    budget = TokenBudget(price)
    budget.begin(budget_usd)
    return {
        "analytics": {"enabled": False},
        "check_for_update_on_startup": False,
        "project_doc_fallback_filenames": ["CLAUDE.md"],
        "features": {"rollout_budget": budget.config(quiet=False)},
    }
