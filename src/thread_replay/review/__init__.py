"""Review the same changes under an old and a new review profile."""

from thread_replay.api.reviews import ReviewRequest
from thread_replay.planning.mode import Mode
from thread_replay.review.compare import compare
from thread_replay.review.perform import perform
from thread_replay.review.plan import plan

MODE = Mode(ReviewRequest, plan, perform, compare)
