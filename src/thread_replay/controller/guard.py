"""Reject requests from other hosts and origins, and add security headers to every response."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thread_replay.controller.answers import refuse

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
    """Middleware against cross-site requests and DNS rebinding, by which a web site could reach a loopback port."""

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
