"""Install a project's dependencies, with no settings.

`discovery` finds the projects in a baseline, from its `files`. Each kind of `Project` (`python`, `node`, `go`, `cargo`)
says how to get what it depends on. That is done once for each lockfile, kept on the `shelf`, and copied into every
workspace (`copying`). `activation` then makes commands use that copy.
"""
