"""Find a thread's repository, and map the paths in its transcript to that repository's files.

finding.py takes the override or the recorded folder, and looks among the known repositories if that was a worktree
which is gone. It adds the other worktrees that the thread edited in, as their files are the repository's too. The
result is a `PathMap` (path_map.py), which names each recorded path as git does, or says that it lies elsewhere.
"""
