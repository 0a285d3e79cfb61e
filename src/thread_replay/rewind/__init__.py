"""Turn a thread into a task: the files it started from, what it produced, and what stands in the way of a replay."""
