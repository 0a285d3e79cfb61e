"""Review the same changes under an old and a new review profile.

A profile (`profiles`) names lenses, which each look for one kind of fault, and a validator, which judges what they
find. `plan` reads the pull requests or ranges (`changes`, `pulls`) and makes the runs. `perform` asks each model its
question (`questions`) in a read-only workspace, and checks that it read the change (`reading`). `compare` pairs the
two profiles' findings (`pairing`) and adds up their costs.
"""

from thread_replay.api.reviews import ReviewRequest
from thread_replay.planning.mode import Mode
from thread_replay.review.compare import compare
from thread_replay.review.perform import perform
from thread_replay.review.plan import plan

MODE = Mode(ReviewRequest, plan, perform, compare, judges=lambda plan: {"the reviewer": plan.own_runs})
