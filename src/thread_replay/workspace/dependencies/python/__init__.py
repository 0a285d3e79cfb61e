"""Python: uv, Poetry and pip. Each workspace gets a virtualenv of its own, which imports the workspace's code.

`requirements` reads what the project declares. If one of the user's `virtualenvs` already has all of that, the
workspace's is made from it. Otherwise `project` installs it with the project's own manager.
"""
