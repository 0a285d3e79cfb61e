"""The replay mode: several models on the same tasks, set against what happened historically.

`plan` prices a `design`: the contenders, the tasks and how they are scored. A request names those (`sources`), or
`decide` chooses them from the history. The engine calls `perform` for each run. After each result it asks
`stopping.select` what is still worth running, which gathers the `experiment` so far and puts it to the verdict's rule.
`compare` asks the same rule for the answer, and adds the tables and `caveats`.
"""

from thread_replay.api.previews import ReplayRequest
from thread_replay.planning.mode import Mode
from thread_replay.replay.compare import compare
from thread_replay.replay.perform import perform
from thread_replay.replay.plan import extend_preview, judges, plan
from thread_replay.replay.sources import renew
from thread_replay.replay.stopping import select

MODE = Mode(
    ReplayRequest, plan, perform, compare, extend_preview=extend_preview, renew=renew, select=select, judges=judges
)
