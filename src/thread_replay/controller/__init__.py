"""The detached process that owns the queue and is the state folder's only writer.

Any client starts it, a file lock elects one for each state folder, and it leaves when idle (server.py). A call passes
through `routes`, and `dispatch` gives it to one of the `handlers`, with the shared `Service`. Each call brings its
caller's homes and environment, so the controller holds no one's. `keys` has one of the `modes` plan a request, and
keeps the plan under a key. `launching` starts a key: it refuses what has changed, and hands the batch to the engine.
"""
