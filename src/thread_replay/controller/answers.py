"""JSON responses and refusals, for clients and for the page."""

import logging

from pydantic import ValidationError
from starlette.responses import Response

from thread_replay import __version__
from thread_replay.api.transport import REFUSED, Refused
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.paths import log_file
from thread_replay.records.base import Record
from thread_replay.storage.files import first_problem

log = logging.getLogger(__name__)


def as_json(record: Record, status: int = 200) -> Response:
    return Response(record.model_dump_json(), status, media_type="application/json")


def refuse(cause: str, remedy: str, status: int = REFUSED) -> Response:
    return as_json(Refused(cause=cause, remedy=remedy), status)


def explain(error: Exception, service: Service, doing: str) -> Response:
    """Turn any error into a response with a cause and a remedy. An unexpected one is also logged."""
    if isinstance(error, Refusal):
        return refuse(error.cause, error.remedy)
    if isinstance(error, ValidationError):
        return refuse(f"Thread Replay {__version__} cannot read this call: {first_problem(error)}.", "Try again.")
    log.error("%s crashed", doing, exc_info=error)
    return refuse(f"A fault in Thread Replay: {error!r}.", f"{log_file(service.store.folder)} has the details.")
