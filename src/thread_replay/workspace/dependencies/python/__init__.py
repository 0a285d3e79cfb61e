"""Python: uv, Poetry and pip. Each workspace gets a virtualenv of its own, which imports the workspace's code."""
