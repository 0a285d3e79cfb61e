"""Stands in for the outside world, which a sealed replay cannot reach.

`traffic` tells what a command or an MCP call did out there: read, send, download, install or act. `contacts` lists a
turn's contacts with the outside, each placed before, amid or after its edits. `giving` adds what was read to the
prompts, without secrets or the answer, and says what the replay still lacks. What was only sent needs no replay.
`news` ends a task where a reaction to the old agent's work led to more of it, and `installs` checks that the packages
which it installed will be there.
"""
