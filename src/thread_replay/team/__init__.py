"""Divide one job among persistent worker threads, and merge their branches one by one."""

from thread_replay.api.team import TeamRequest
from thread_replay.planning.mode import Mode
from thread_replay.team.compare import compare
from thread_replay.team.finish import finish
from thread_replay.team.perform import perform
from thread_replay.team.plan import plan
from thread_replay.team.team import begin
from thread_replay.team.view import extend_status

MODE = Mode(TeamRequest, plan, perform, compare, finish, extend_status, begin=begin)
