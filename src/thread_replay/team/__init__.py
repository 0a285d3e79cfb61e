"""Divide one job among persistent worker threads, and merge their branches one by one.

The calling Codex thread is the leader. `plan` checks the roles and that no two own one file (`ownership`). Each worker
is a run that can be woken again (`perform`), in a lasting workspace (`workspaces`), and talks through `mail`. Its work
is kept in the team's own repository (`branches`). `merge` verifies a branch and brings it to the user's repository
(`publishing`), `leader` keeps a workspace for review, and `roster` replaces workers and winds the team up. `Team` holds
the live state, `record` the stored one, and `view` what the leader is shown.
"""

from thread_replay.api.team import TeamRequest
from thread_replay.planning.mode import Mode
from thread_replay.team.perform import perform
from thread_replay.team.plan import plan
from thread_replay.team.roster import finish
from thread_replay.team.team import begin
from thread_replay.team.view import compare, extend_status

MODE = Mode(TeamRequest, plan, perform, compare, finish, extend_status=extend_status, begin=begin, has_leader=True)
