"""Rebuild what a thread changed, as a patch against its baseline.

edit_tracker.py follows each file from event to event, and credits each change to the agent, the person or git. What a
command wrote is known only once a reading or a commit shows it (outcome.py). building.py makes the patch of the agent's
share, and names the files that stayed unknown. With no change, the reply is the result if reply_only.py finds that
nothing was written unseen.
"""
