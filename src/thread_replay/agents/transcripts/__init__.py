"""What the transcript readers of all agents share.

A `Reader` (reader.py) finds an agent's files and turns them into `Thread`s (threads.py), whose turns hold `Action`s
(actions.py). It decodes them a block at a time (lines.py), and takes what editors wrap around a prompt off it
(wrappers.py). A brief reading gives prompts and costs, for the index. A detailed one adds actions, replies and times.
Indexing runs in worker processes, so nothing here or in a reader may import pydantic or a runner.
"""
