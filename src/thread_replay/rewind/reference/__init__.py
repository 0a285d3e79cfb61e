"""Rebuild what a thread changed, as a patch against its baseline.

edit_tracker.py follows each file from event to event, and credits each change to the agent, the person or git. What a
command wrote is known only once a reading or a commit shows it (outcome.py). building.py makes the patch of the agent's
share, and names the files that stayed unknown. If nothing was written, the reply is the result. answer_lines.py picks
the lines by which that patch can be recognised, so that no prompt gives it away.
"""
