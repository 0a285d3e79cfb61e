"""Typed records that cross module boundaries or are stored in the state folder.

A `Task` (tasks.py) is prompts, the files they start from and what happened historically. A `Plan` (plans.py) lists a
`RunSpec` for each piece of work on its tasks, and a `Run` (runs.py) says what became of one. An `Outcome` (outcomes.py)
joins a run with its tests and reviews, for the verdict. work.py tells whether two plans, or two runs, do the same
thing. A `Notice` is one thing to tell the person. A record that is a file of its own derives from `Stored`, which gives
it a format number.
"""
