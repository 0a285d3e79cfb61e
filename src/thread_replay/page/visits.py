"""One request for a fragment of the page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import cast

from pydantic import Field

from thread_replay.api.base import Operation, Q, R
from thread_replay.controller.dispatch import dispatch
from thread_replay.controller.service import Service
from thread_replay.page.drafts import Draft
from thread_replay.page.polling import is_deleted
from thread_replay.page.rendering import render_view
from thread_replay.records.base import Record
from thread_replay.records.caller import Caller


class Slot(Record):
    """The part of the page that the browser's script asks to have rendered, and the draft to render it from."""

    batch: str | None = None
    task: str | None = None
    of: str = Field("", description="The thread or the form that this place is about.")
    again: str = Field("", description="The batch whose work the person has just asked to pay for again.")
    drawn: set[str] = Field(default_factory=set, description="The versions of the parts that it shows already.")
    draft: Draft = Field(default_factory=Draft)


@dataclass(frozen=True)
class Visit:
    """One request for a view: who asks, and for which slot."""

    service: Service
    caller: Caller
    slot: Slot = field(default_factory=Slot)

    async def call(self, operation: Operation[Q, R], /, **arguments: object) -> R:
        return cast(R, await dispatch(self.service, operation.name, self.caller, arguments))

    def render(self, template: str, /, **values: object) -> str:
        return render_view(template, slot=self.slot, caller=self.caller, **values)


View = Callable[[Visit], Awaitable[str]]


def frame(template: str) -> View:
    """A view that only lays out forms and other views, and so appears at once."""

    async def view(visit: Visit) -> str:
        return visit.render(template)

    return view


def unless_deleted(view: View) -> View:
    """Wrap a view of one batch so that it says so if another tab has deleted the batch."""

    async def guarded(visit: Visit) -> str:
        return visit.render("deleted") if is_deleted(visit.service, visit.slot.batch) else await view(visit)

    return guarded
