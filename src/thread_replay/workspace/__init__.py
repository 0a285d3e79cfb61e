"""Private copies of a baseline for agents to work in, and the patches that come out of them.

A run takes a folder (`slots`), and `git` fills it with a repository that has nothing later than the baseline.
`preparation` adds the user's included files and runs their setup command, or else `dependencies` installs what the
project needs. `sandbox` says what the run may read and write, and `processes` ends all that it started.
"""
