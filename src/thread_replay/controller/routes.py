"""The controller's HTTP routes, for clients and for the page, and the guard that every request passes first."""

import hmac

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thread_replay.api.transport import LEAVING, TOKEN_HEADER, Call, proof
from thread_replay.controller.answers import as_json, explain, refuse
from thread_replay.controller.dispatch import dispatch
from thread_replay.controller.service import Service
from thread_replay.page.routes import page_routes

LARGEST_BODY = 8_000_000
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Rejects other hosts and origins, by which a web site could reach a loopback port, and adds security headers."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._host = f"127.0.0.1:{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._objection(Headers(scope=scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _objection(self, headers: Headers) -> Response | None:
        origin = f"http://{self._host}"
        if headers.getlist("host") != [self._host] or headers.getlist("origin") not in ([], [origin]):
            return refuse(f"Only {origin} is served.", "Use the link that `thread-replay open` gives.", 403)
        if "transfer-encoding" in headers:
            return refuse("The request does not say how long it is.", "Send a Content-Length.", 411)
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return refuse(f"The request is over {LARGEST_BODY:,} bytes.", "Shorten it, or split it into batches.", 413)
        return None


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
