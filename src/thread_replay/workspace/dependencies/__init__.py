"""A project's dependencies, with no settings.

`discovery` finds the projects in a baseline. Each kind of project, in a module of its own, says how to get what it
depends on. That is done once for each lockfile, kept on the `shelf`, and copied into every workspace.
"""
