"""The controller's HTTP routes for clients."""

import hmac
import logging

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from thread_replay import __version__
from thread_replay.api.transport import LEAVING, REFUSED, TOKEN_HEADER, Call, Refused, log_file, proof
from thread_replay.controller.handlers import dispatch
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.records.base import Record
from thread_replay.records.files import first_problem

log = logging.getLogger(__name__)


def create_app(service: Service) -> Starlette:
    async def hello(request: Request) -> Response:
        return PlainTextResponse(proof(service.address.token, request.query_params.get("challenge", "")))

    async def call(request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get(TOKEN_HEADER, "").encode(), service.address.token.encode()):
            return PlainTextResponse("The controller's token is missing or wrong.", 401)
        if service.leaving.is_set():
            return Response(status_code=LEAVING)
        name = request.path_params["operation"]
        try:
            asked = Call.model_validate_json(await request.body())
            return _json(await dispatch(service, name, asked.caller, asked.arguments))
        except ValidationError as error:
            cause, remedy = f"Thread Replay {__version__} cannot read this call: {first_problem(error)}.", "Try again."
        except Refusal as refusal:
            cause, remedy = refusal.cause, refusal.remedy
        except Exception as error:
            log.exception("The operation %s crashed", name)
            cause, remedy = (
                f"A fault in Thread Replay: {error!r}.",
                f"{log_file(service.store.folder)} has the details.",
            )
        return _json(Refused(cause=cause, remedy=remedy), REFUSED)

    return Starlette(routes=[Route("/hello", hello), Route("/api/{operation}", call, methods=["POST"])])


def _json(record: Record, status: int = 200) -> Response:
    return Response(record.model_dump_json(), status, media_type="application/json")
