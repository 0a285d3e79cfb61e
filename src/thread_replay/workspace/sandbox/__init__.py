"""What a sealed command gets of the user's machine: the system, their tools and variables, and no answer or secret.

`access` gathers that once for a batch, from `system`, `toolchain`, `registries` and `user_shell`, less the
`private_paths`. A `Seal` applies it to one workspace, and gives a `View`: the list of all that may be read. Each agent
turns the view into rules for its own sandbox, and `environment` gives the command its variables and a home folder. When
the agent ends, the seal checks that nothing private has appeared where those rules could not hide it.
"""
