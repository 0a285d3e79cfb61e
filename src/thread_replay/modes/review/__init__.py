"""Review the same changes under an old and a new review profile."""

from thread_replay.api.reviews import ReviewRequest
from thread_replay.modes.mode import Mode
from thread_replay.modes.review.compare import compare
from thread_replay.modes.review.perform import perform
from thread_replay.modes.review.plan import plan

MODE = Mode(ReviewRequest, plan, perform, compare)
