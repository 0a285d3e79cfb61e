"""The controller's HTTP routes: those for clients here, and the page's beside them."""

import hmac

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from thread_replay.api.transport import LEAVING, TOKEN_HEADER, Call, proof
from thread_replay.controller.answers import as_json, explain, refuse
from thread_replay.controller.dispatch import dispatch
from thread_replay.controller.guard import Guard
from thread_replay.controller.service import Service
from thread_replay.page.routes import page_routes


def create_app(service: Service) -> ASGIApp:
    async def hello(request: Request) -> Response:
        return PlainTextResponse(proof(service.address.token, request.query_params.get("challenge", "")))

    async def call(request: Request) -> Response:
        if not hmac.compare_digest(request.headers.get(TOKEN_HEADER, "").encode(), service.address.token.encode()):
            return refuse("The controller's token is missing or wrong.", "Use the `thread-replay` command.", 401)
        if service.leaving.is_set():
            return Response(status_code=LEAVING)
        name = request.path_params["operation"]
        try:
            asked = Call.model_validate_json(await request.body())
            return as_json(await dispatch(service, name, asked.caller, asked.arguments))
        except Exception as error:
            return explain(error, service, f"The operation {name}")

    routes = [Route("/hello", hello), Route("/api/{operation}", call, methods=["POST"]), *page_routes(service)]
    return Guard(Starlette(routes=routes), service.address.port)
