"""The coding agents that make runs, one folder each.

The engine gives an agent an `Assignment` (protocol.py) and gets a `Session` (base.py): a conversation with the person's
own copy of that program, inside a seal. The session talks to the program in JSON lines (connection.py), reports what
happens as events, pauses when its run's limit is used up, and raises `RunFailed` with a kind when a turn goes wrong.

An agent is a folder here and a line in `records/agents.py`. The folder's agent.py has its `AGENT`, and
reader/transcripts.py the `READER` that brings its past threads into the history.
"""
