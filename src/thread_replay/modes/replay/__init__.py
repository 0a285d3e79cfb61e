"""Race several models on the same tasks."""

from thread_replay.api.previews import ReplayRequest
from thread_replay.modes.mode import Mode
from thread_replay.modes.replay.compare import compare
from thread_replay.modes.replay.perform import perform
from thread_replay.modes.replay.plan import plan
from thread_replay.modes.replay.sources import renew

MODE = Mode(ReplayRequest, plan, perform, compare, renew=renew)
