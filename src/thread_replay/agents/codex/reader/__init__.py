"""Reads Codex's transcripts, which it calls rollouts, into threads.

transcripts.py finds the files, holds the `READER`, and joins forks, reverts and subagents. rollouts.py reads one file's
lines (rows.py) into steps, with typed.py for the person's words. In a detailed reading tools.py makes actions from
events, or else calls.py from the model's calls, which may be commands, patches or scripts (javascript.py).
"""
