"""Divide one job among persistent worker threads, and merge their branches one by one."""

from thread_replay.api.team import TeamRequest
from thread_replay.modes.mode import Mode
from thread_replay.modes.team.compare import compare
from thread_replay.modes.team.finish import finish
from thread_replay.modes.team.perform import perform
from thread_replay.modes.team.plan import plan
from thread_replay.modes.team.team import begin
from thread_replay.modes.team.view import extend_status

MODE = Mode(TeamRequest, plan, perform, compare, finish, extend_status, begin=begin)
