"""Say what stands in the way of a fair replay, as checks with remedies.

A check (checks.py) has a code and a rank. `unfit` keeps a task out of the verdict, `verdict` is a doubt that bears on
it, and `minor` is only worth knowing. A `Blocked` task cannot run at all. Each other module words the checks on one
subject from what the rest of `rewind` found, and chores.py recognises work that tells nothing about a model.
"""
