"""Opening the local page."""

from pydantic import Field

from thread_replay.api.base import Operation, Request, Result


class OpenRequest(Request):
    batch: str | None = Field(None, description="A batch id, or a unique prefix. Default: the first screen.")


class Link(Result):
    url: str = Field(description="Works once, within ten minutes, on this machine.")


OPEN = Operation(
    "open",
    OpenRequest,
    Link,
    "Get a one-time link to the local page, where the user picks threads, approves, watches and reads results.",
    tool="setup_replay_open",
)
