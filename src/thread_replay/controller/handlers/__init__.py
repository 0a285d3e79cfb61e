"""A function for each operation of `thread_replay.api`. `controller/dispatch.py` lists them."""
