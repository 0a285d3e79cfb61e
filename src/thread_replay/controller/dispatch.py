"""Which function serves which operation."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import ValidationError

from thread_replay import __version__, api
from thread_replay.api.base import Operation, Q, R, Result
from thread_replay.controller.deleted_state import report_deletion
from thread_replay.controller.handlers import (
    adoption,
    batches,
    doctor,
    exports,
    previews,
    rehearsals,
    results,
    team,
    threads,
    upkeep,
    votes,
)
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.storage.files import first_problem
from thread_replay.workspace.git.commands import GitError

Handler = Callable[[Service, Caller, Q], Awaitable[R]]


def _serve(operation: Operation[Q, R], handler: Handler[Q, R]) -> dict[str, Handler[Any, Result]]:
    """One row of the table. It lets mypy check that the handler takes the operation's request and gives its result."""
    return {operation.name: handler}


HANDLERS = {
    **_serve(api.batches.START, batches.start),
    **_serve(api.batches.STATUS, batches.status),
    **_serve(api.batches.STOP, batches.stop),
    **_serve(api.comparisons.COMPARE, batches.compare),
    **_serve(api.votes.BLIND_PAIR, votes.next_pair),
    **_serve(api.votes.VOTE, votes.vote),
    **_serve(api.adoption.ADOPT, adoption.adopt),
    **_serve(api.batches.BATCHES, batches.batches),
    **_serve(api.batches.LOOKUP, batches.lookup),
    **_serve(api.upkeep.DOCTOR, doctor.doctor),
    **_serve(api.exports.EXPORT, exports.export),
    **_serve(api.harbor.IMPORT, exports.import_job),
    **_serve(api.threads.INSPECT, threads.inspect),
    **_serve(api.threads.MODELS, threads.models),
    **_serve(api.page.OPEN, upkeep.open_page),
    **_serve(api.previews.PREVIEW, previews.preview_replay),
    **_serve(api.previews.PLANNING, previews.planning),
    **_serve(api.rehearsals.REHEARSE, rehearsals.rehearse),
    **_serve(api.upkeep.PRICES, upkeep.prices),
    **_serve(api.results.APPLY, results.apply),
    **_serve(api.results.RECREATE, results.recreate_workspace),
    **_serve(api.results.BRANCHES, results.branches),
    **_serve(api.reviews.REVIEW_PREVIEW, previews.preview_review),
    **_serve(api.reviews.REVIEW_PROFILE, previews.default_profile),
    **_serve(api.team.TEAM_PREVIEW, previews.preview_team),
    **_serve(api.team.TEAM_SEND, team.send),
    **_serve(api.team.TEAM_REPLACE, team.replace),
    **_serve(api.team.TEAM_MERGE, team.merge_worker),
    **_serve(api.threads.THREADS, threads.threads),
    **_serve(api.upkeep.DELETE, upkeep.delete),
    **_serve(api.upkeep.CLEAN, upkeep.clean),
    **_serve(api.upkeep.QUIT, upkeep.quit_when_idle),
}


async def dispatch(service: Service, name: str, caller: Caller, arguments: Mapping[str, object]) -> Result:
    """Serve one call, from a client or from the page."""
    wait = "If you have just upgraded, try again when the running batches have ended."
    if name not in HANDLERS:
        raise Refusal(f"The running controller ({__version__}) has no operation {name!r}.", wait)
    operation, handler = api.OPERATIONS[name], HANDLERS[name]
    if unknown := arguments.keys() - operation.request.model_fields.keys():
        raise Refusal(f"The running controller ({__version__}) does not know {', '.join(sorted(unknown))}.", wait)
    try:
        request = operation.request.model_validate(arguments)
    except ValidationError as error:
        raise Refusal(f"Bad argument {first_problem(error)}.", "Correct it and try again.") from error
    await report_deletion(service.store.folder)
    async with service.serving():
        try:
            return await handler(service, caller, request)
        except GitError as error:
            raise Refusal(f"{error}", "Check the repository with `git fsck`, and try again.") from error
        except OSError as error:
            remedy = f"Check the free space and the permissions there and in {service.store.folder}."
            raise Refusal(f"A file could not be read or written: {error}.", remedy) from error
