"""Makes the evidence on each result of a replay.

`tests` runs the project's suite on a result, and `judge` has a model review it blind. Both are runs of their own, which
work on the git trees of `versions` and leave the files of `outputs` in their folders. `outcomes` reads those back into
one `Outcome` for each result. Nothing here decides anything: `verdict` does, from the outcomes.
"""
