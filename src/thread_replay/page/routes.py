"""The page's routes.

The empty page and its static files hold nothing private. Everything else is a POST that needs the tab's token.
"""

from collections.abc import Awaitable, Callable

import anyio
from pydantic import JsonValue, TypeAdapter
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from thread_replay.api.exports import EXPORT, ExportRequest
from thread_replay.api.transport import LEAVING, TOKEN_HEADER
from thread_replay.controller.answers import as_json, explain, refuse
from thread_replay.controller.dispatch import dispatch
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.page import approval, picker, thread_editor, verdict_actions, watching
from thread_replay.page.drafts import Draft, DraftEdit, load_draft, save_draft
from thread_replay.page.polling import Seen, next_change
from thread_replay.page.rendering import render_view
from thread_replay.page.visits import Slot, Visit
from thread_replay.records.caller import Caller
from thread_replay.reports.wording import plain

VIEWS = approval.VIEWS | picker.VIEWS | thread_editor.VIEWS | verdict_actions.VIEWS | watching.VIEWS
ACTIONS = {
    *("open", "threads", "start", "rehearse", "lookup", "stop", "delete"),
    *("apply", "recreate", "vote", "adopt", "team-send", "team-merge"),
}
_REOPEN = "Run `thread-replay open`, or ask Codex to open Thread Replay."
_Endpoint = Callable[[Service, Caller, Request], Awaitable[Response]]


def page_routes(service: Service) -> list[BaseRoute]:
    async def shell(request: Request) -> Response:
        return HTMLResponse(render_view("shell"))

    async def launch(request: Request) -> Response:
        if token := service.passes.trade(request.headers.get(TOKEN_HEADER, "")):
            return JSONResponse({"token": token})
        return refuse("This link was used before, or has expired.", _REOPEN, 401)

    def for_tabs(path: str, endpoint: _Endpoint) -> Route:
        async def admit(request: Request) -> Response:
            caller = service.passes.caller(request.headers.get(TOKEN_HEADER, ""))
            if caller is None:
                return refuse("This tab's token is missing or wrong.", _REOPEN, 401)
            if service.leaving.is_set():
                return Response(status_code=LEAVING)
            try:
                async with service.serving():
                    return await endpoint(service, caller, request)
            except Refusal as refusal:
                return refuse(plain(refusal.cause), plain(refusal.remedy))
            except Exception as error:
                return explain(error, service, request.url.path)

        return Route(path, admit, methods=["POST"])

    return [
        Route("/", shell),
        Mount("/static", StaticFiles(packages=[("thread_replay.page", "static"), ("thread_replay.reports", "static")])),
        Route("/page/launch", launch, methods=["POST"]),
        for_tabs("/page/view/{name}", _view),
        for_tabs("/page/do/{name}", _do),
        for_tabs("/page/download", _download),
        for_tabs("/page/wait", _wait),
        for_tabs("/page/draft/load", _load_draft),
        for_tabs("/page/draft/save", _save_draft),
    ]


async def _view(service: Service, caller: Caller, request: Request) -> Response:
    view = VIEWS.get(request.path_params["name"])
    if view is None:
        raise Refusal("There is no such page.", "Choose one from the bar above.")
    slot = Slot.model_validate_json(await request.body())
    return HTMLResponse(await view(Visit(service, _with_moved_folders(caller, slot.draft), slot)))


async def _do(service: Service, caller: Caller, request: Request) -> Response:
    name = request.path_params["name"]
    if name not in ACTIONS:
        raise Refusal(f"The page has no action {name!r}.", "Use the `thread-replay` command.")
    arguments = TypeAdapter(dict[str, JsonValue]).validate_json(await request.body())
    draft = Draft.model_validate(arguments.pop("draft", {}))
    return as_json(await dispatch(service, name, _with_moved_folders(caller, draft), arguments))


def _with_moved_folders(caller: Caller, draft: Draft) -> Caller:
    return caller.model_copy(update={"moved": draft.moved_folders})


async def _download(service: Service, caller: Caller, request: Request) -> Response:
    """Export a batch for the browser to save. The file goes to the batch's own folder, whatever path the tab asks."""
    asked = ExportRequest.model_validate_json(await request.body())
    exported = await Visit(service, caller).call(EXPORT, batch=asked.batch, format=asked.format)
    text = (await anyio.Path(exported.path).read_bytes()).decode()
    return JSONResponse({"name": f"thread-replay-{exported.batch}{exported.path.suffix}", "text": text})


async def _wait(service: Service, caller: Caller, request: Request) -> Response:
    return as_json(await next_change(service, Seen.model_validate_json(await request.body())))


async def _load_draft(service: Service, caller: Caller, request: Request) -> Response:
    return as_json(load_draft(service.store.folder))


async def _save_draft(service: Service, caller: Caller, request: Request) -> Response:
    save_draft(service.store.folder, DraftEdit.model_validate_json(await request.body()))
    return JSONResponse({})
