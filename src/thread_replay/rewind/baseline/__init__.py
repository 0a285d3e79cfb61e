"""Work out the files that a thread started from: a commit, plus what was uncommitted.

start_commit.py makes a `StartCommit` (choice.py) of the person's override, or asks search.py. That trusts a recorded
commit, then the reflog, then what git printed, and otherwise ranks candidates by how well they fit the files that the
thread saw. building.py then restores what differed from that commit: the work of earlier turns, and the files that
uncommitted.py finds. None of it may hold the thread's own work. A commit that was searched for stays a guess until
start_commit.py finds something that confirms it.
"""
