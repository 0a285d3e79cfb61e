"""Makes the runs of a plan, eight at a time and under the cap. It knows a mode only by its `Hooks`.

The queue holds a scheduler for each running batch. A scheduler picks the next run that the mode has selected, whose
earlier runs have ended and which the money left covers (budget.py), and grants it a limit. The queue hands that run to
the mode as a `Job`. The mode opens a workspace (workspaces.py) and a conversation (conversations.py), whose requests
the meter charges as they end. The queue then stores how the run ended (states.py). When no run is left, or after a
crash, endings.py winds the batch up. Nothing restarts by itself.
"""
