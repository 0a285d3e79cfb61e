"""Race several models on the same tasks."""

from thread_replay.api.previews import ReplayRequest
from thread_replay.planning.mode import Mode
from thread_replay.replay.compare import compare
from thread_replay.replay.perform import perform
from thread_replay.replay.plan import plan
from thread_replay.replay.sources import renew
from thread_replay.replay.stopping import select

MODE = Mode(ReplayRequest, plan, perform, compare, renew=renew, select=select)
