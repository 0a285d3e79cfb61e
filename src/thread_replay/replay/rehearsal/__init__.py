"""Try a preview's tasks with no model: prepare each workspace, and run git and the tests there."""

from thread_replay.api.rehearsals import RehearseRequest
from thread_replay.planning.mode import Mode
from thread_replay.replay.rehearsal.compare import compare
from thread_replay.replay.rehearsal.perform import perform
from thread_replay.replay.rehearsal.plan import plan

MODE = Mode(RehearseRequest, plan, perform, compare, is_tryout=True)
