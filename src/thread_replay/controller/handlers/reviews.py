"""Previewing a review, and showing the default profile."""

from thread_replay.api.base import Request
from thread_replay.api.previews import Preview
from thread_replay.api.reviews import ProfileText, ReviewRequest
from thread_replay.controller.handlers.previews import preview
from thread_replay.controller.service import Service
from thread_replay.records.caller import Caller
from thread_replay.review.profiles import DEFAULT_PROFILE


async def preview_review(service: Service, caller: Caller, request: ReviewRequest) -> Preview:
    return await preview(service, caller, "review", request)


async def default_profile(service: Service, caller: Caller, request: Request) -> ProfileText:
    return ProfileText(text=DEFAULT_PROFILE.read_text(encoding="utf-8"), next_step="Save it, edit it, and preview it.")
