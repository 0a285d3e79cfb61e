"""Work out the files that a thread started from: a commit, plus what was uncommitted.

start_commit.py takes the person's override, or asks search.py. That trusts a recorded commit, then the reflog, then
what git printed, and otherwise ranks candidates by how well they fit the files that the thread saw. building.py then
restores what differed from that commit: the work of earlier turns, files as first seen (uncommitted.py), files that
only its commits show (incidental_files.py), and what a diff or another commit gives back (recovery.py). None of it may
hold the thread's own work. A commit that was searched for stays a guess until confirmation.py finds a reason for it.
"""
