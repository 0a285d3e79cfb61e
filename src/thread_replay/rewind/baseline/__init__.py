"""Work out the files that a thread started from: a commit, plus what was uncommitted."""
