"""Find a thread's repository, and map the paths in its transcript to that repository's files."""
