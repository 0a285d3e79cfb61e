"""A function for each operation of `thread_replay.api`, which `controller/dispatch.py` lists.

Each takes the `Service`, the `Caller` and the operation's request, and returns its result or raises a `Refusal`. The
command line, the tools and the page all call the same handler, and differ only in how they show its result.
"""
