"""The replay mode: several models on the same tasks, set against what happened historically.

Before a batch, `plan` prices a `design`: the contenders, the tasks and how they are scored. A request names those
(`sources`, `new_work`, `reviews`), or `decide` chooses them from the history. `forecast` and `recent_spend` add what it
will likely take, and how much of the person's work it stands for.

While it runs, the engine calls `perform` for each run. After each result it asks `stopping.select` what is still worth
running, which gathers the `experiment` so far and puts it to the verdict's rule.

At the end `compare` asks the same rule for the answer, and adds `results`, a `breakdown` and `caveats`. `follow_ups`,
`variants` and `rehearsal` each hold one optional feature, from its plan to its runs.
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
