"""Keeping a result, and what the page needs around that."""

from pathlib import Path

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result


class ApplyRequest(Request):
    run: str = Field(description="A run id, or a unique prefix.")
    branch: str | None = Field(None, description="A new branch. Default: replay/ and the run's id.")


class Applied(Result):
    branch: str
    commit: str
    repo: Path
    files: list[str]


class RecreateRequest(Request):
    run: str = Field(description="A run id, or a unique prefix.")
    folder: str = Field(description="A new or empty folder.")


class Recreated(Result):
    folder: Path


class BranchesRequest(Request):
    repo: str | None = Field(None, description="Default: the current repository.")


class Branches(Result):
    repo: Path
    branches: list[str]


APPLY = Operation(
    "apply",
    ApplyRequest,
    Applied,
    "Put a run's result on a new branch in the user's repository. The checkout and the index are not touched.",
    tool="setup_replay_apply",
    effect="needs_approval",
)
RECREATE = Operation(
    "recreate",
    RecreateRequest,
    Recreated,
    "Recreate a run's workspace in a new folder, to try the result out.",
    tool="setup_replay_recreate",
    effect="needs_approval",
)
BRANCHES = Operation("branches", BranchesRequest, Branches, "List a repository's branches, the current one first.")
